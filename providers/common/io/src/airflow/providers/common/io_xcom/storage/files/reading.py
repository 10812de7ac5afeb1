"""Reads a file, and gives out no byte before its block has been verified."""

from __future__ import annotations

import io
import os
from collections.abc import Callable
from typing import Any, BinaryIO, TypeVar, cast

from zlib_ng.zlib_ng import crc32

from airflow.providers.common.io_xcom.errors import XComFileError
from airflow.providers.common.io_xcom.settings import Location
from airflow.providers.common.io_xcom.storage.connections import store_of
from airflow.providers.common.io_xcom.storage.files.fingerprint import BLOCK_SIZE, Fingerprint
from airflow.providers.common.io_xcom.storage.stores.base import Store

T = TypeVar("T")


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split()).rstrip('.')}"


class StoredFile:
    """One file to read. With no fingerprint, as for the stock backend's, nothing can be verified."""

    def __init__(self, location: Location, owner: str, fingerprint: Fingerprint | None) -> None:
        self.location, self._owner, self._fingerprint = location, owner, fingerprint

    def connect(self) -> None:
        """Open the store now, for a reader that may later run on an event loop. Nothing is requested from it."""
        self._ask(lambda *_: None)

    def read(self) -> bytes:
        """Return all of it, in one request."""
        if self._fingerprint is None:
            return self._ask(lambda store, url: cast("bytes", store.fs.cat_file(store.path(url))))
        return self._verified(0, self._fingerprint.size, 0, self._fingerprint.checksum)

    def read_into(self, buffer: memoryview) -> None:
        """Fill a buffer of the file's size. From a folder, that takes no copy."""
        assert self._fingerprint
        if self._ask(lambda store, url: store.read_into(url, buffer)):
            self._check_sum(buffer, 0, self._fingerprint.checksum)
            return
        with self.open() as blocks:
            cast("io.BufferedReader", blocks).readinto(buffer)

    def open(self) -> BinaryIO:
        """Return a seekable stream that holds one block at a time."""
        if self._fingerprint is None:
            return self._ask(lambda store, url: cast("BinaryIO", store.fs.open(store.path(url), block_size=BLOCK_SIZE)))
        return io.BufferedReader(_BlockReader(self, self._fingerprint.size))

    def open_ranges(self) -> BinaryIO:
        """Return a seekable stream that requests exactly what each read asks for. Only the size is verified."""
        return cast("BinaryIO", _RangeReader(self, self.check_size()))

    def check_size(self) -> int:
        found = self._ask(lambda store, url: store.size(url))
        if self._fingerprint and found != self._fingerprint.size:
            raise self.damaged(f"it has {found:,} bytes, and {self._fingerprint.size:,} were written")
        return found

    def unverified(self, start: int, end: int) -> bytes:
        return self._whole(start, end, self._ask(lambda store, url: store.read(url, start, end)))

    def block(self, index: int) -> bytes:
        assert self._fingerprint
        size, checksum, blocks = self._fingerprint
        checksums = (0, *blocks, checksum)
        start = index * BLOCK_SIZE
        return self._verified(start, min(start + BLOCK_SIZE, size), checksums[index], checksums[index + 1])

    def damaged(self, cause: str) -> XComFileError:
        return XComFileError(
            f"{self._owner} cannot be read from {self.location.url}: {cause}."
            " Restore the file or access to it, or clear the task to push the value again."
        )

    def _verified(self, start: int, end: int, before: int, after: int) -> bytes:
        assert self._fingerprint
        if start == end:
            # S3 refuses any range of an empty object.
            self.check_size()
            return b""
        # Asking for one byte too many shows a file that has grown, with no second request.
        extra = end == self._fingerprint.size
        data = self._ask(lambda store, url: store.read(url, start, end + extra))
        self._check_sum(self._whole(start, end, data), before, after)
        return data

    def _whole(self, start: int, end: int, data: bytes) -> bytes:
        if len(data) != end - start:
            self.check_size()
            raise self.damaged("the store sent only a part of it")
        return data

    def _check_sum(self, data: bytes | memoryview, before: int, after: int) -> None:
        if crc32(data, before) != after:
            raise self.damaged("its checksum differs from the one written, so it is damaged or was changed")

    def _ask(self, request: Callable[[Store, str], T]) -> T:
        try:
            return request(store_of(self.location), self.location.url)
        except FileNotFoundError as error:
            raise self.damaged("the file is missing") from error
        except Exception as error:
            raise self.damaged(describe(error)) from error


class _RangeReader(io.RawIOBase):
    def __init__(self, file: StoredFile, size: int) -> None:
        self._file, self._size, self._position = file, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size or not len(buffer):
            return 0
        piece = self._next(len(buffer))
        buffer[: len(piece)] = piece
        self._position += len(piece)
        return len(piece)

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self.read(max(0, min(BLOCK_SIZE, self._size - self._position))), b""))

    def _next(self, most: int) -> bytes | memoryview:
        return self._file.unverified(self._position, min(self._position + most, self._size))


class _BlockReader(_RangeReader):
    def __init__(self, file: StoredFile, size: int) -> None:
        super().__init__(file, size)
        self._index, self._block = -1, memoryview(b"")
        if size == 0:
            file.check_size()

    def _next(self, most: int) -> memoryview:
        index, offset = divmod(self._position, BLOCK_SIZE)
        if index != self._index:
            self._index, self._block = -1, memoryview(b"")  # Free the old block before the new one arrives.
            self._block, self._index = memoryview(self._file.block(index)), index
        return self._block[offset : offset + most]
