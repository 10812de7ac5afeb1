"""Writes a file whole or not at all, and takes its fingerprint on the way."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from zlib_ng.zlib_ng import crc32

from airflow.providers.common.io_xcom.errors import XComFileError
from airflow.providers.common.io_xcom.settings import Location
from airflow.providers.common.io_xcom.storage.connections import store_of
from airflow.providers.common.io_xcom.storage.files.fingerprint import BLOCK_SIZE, Fingerprint
from airflow.providers.common.io_xcom.storage.files.reading import describe

T = TypeVar("T")


class Upload(io.RawIOBase):
    """The stream that ``create`` gives. Closing it does nothing: only ``create`` finishes the file."""

    def __init__(self, location: Location, owner: str) -> None:
        self._location, self._owner = location, owner
        self._size = self._checksum = 0
        self._blocks: list[int] = []
        self._discarded = False
        self._store = store_of(location)
        self._file = self._explained(self._store.begin, location.url)

    @property
    def fingerprint(self) -> Fingerprint:
        return Fingerprint(self._size, self._checksum, tuple(self._blocks))

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._size

    def close(self) -> None:
        pass

    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        length = len(rest)
        # A compressor or Parquet writer still writes its ending when it is dropped after a failure.
        while rest and not self._discarded:
            room = BLOCK_SIZE - self._size % BLOCK_SIZE
            piece, rest = rest[:room], rest[room:]
            self._explained(self._file.write, piece)
            self._size += len(piece)
            self._checksum = crc32(piece, self._checksum)
            if len(piece) == room:
                self._blocks.append(self._checksum)
        return length

    def commit(self) -> None:
        self._explained(self._file.commit)

    def discard(self) -> None:
        """Leave nothing behind if the store lets us. The error that brought us here is the one to report."""
        if self._discarded:
            return
        self._discarded = True
        with suppress(Exception):
            self._file.discard()
        with suppress(Exception):
            self._store.delete(self._location.url)

    def _explained(self, step: Callable[..., T], *arguments: Any) -> T:
        try:
            return step(*arguments)
        except Exception as error:
            raise XComFileError(
                f"{self._owner} could not be written to {self._location.url}: {describe(error)}."
                " Check that the bucket or folder exists, has room, and may be written."
            ) from error


@contextmanager
def create(location: Location, owner: str) -> Iterator[Upload]:
    """Write a new file. When the block ends, the store has confirmed it, or it is gone."""
    upload = Upload(location, owner)
    try:
        yield upload
        upload.commit()
    except BaseException:
        upload.discard()
        raise


def put(location: Location, owner: str, data: bytes) -> Fingerprint:
    with create(location, owner) as upload:
        upload.write(data)
    return upload.fingerprint
