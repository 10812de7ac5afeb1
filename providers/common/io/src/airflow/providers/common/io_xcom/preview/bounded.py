"""Reading no more of a file than a preview may."""

from __future__ import annotations

import codecs
import io
from typing import Any, BinaryIO

from airflow.providers.common.io_xcom.storage.files import StoredFile

MAX_READ_BYTES = 32 * 2**20
REQUEST_BYTES = 64 * 2**10
_VERIFIED_BYTES = 4 * 2**20


class OverBudgetError(Exception):
    pass


class _Budgeted(io.RawIOBase):
    """Refuses to read more than ``MAX_READ_BYTES`` in all, whatever a parser asks for."""

    def __init__(self, file: Any) -> None:
        self._file, self._left = file, MAX_READ_BYTES

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._file.seek(offset, whence)
        return int(self._file.tell())

    def readinto(self, buffer: Any) -> int:
        if len(buffer) > self._left:
            raise OverBudgetError
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        self._left -= len(data)
        return len(data)


def opened(stored: StoredFile, size: int | None) -> BinaryIO:
    if size is not None and size <= _VERIFIED_BYTES:
        return io.BytesIO(stored.read())
    return io.BufferedReader(_Budgeted(stored.open_ranges()), REQUEST_BYTES)


def read_up_to(file: BinaryIO, count: int) -> bytes:
    """Decompressors may give less than they are asked for."""
    data = bytearray()
    while len(data) < count and (piece := file.read(count - len(data))):
        data += piece
    return bytes(data)


def decoded(start: bytes) -> str:
    """Decode UTF-8 that may stop in the middle of a character."""
    return codecs.getincrementaldecoder("utf-8")().decode(start)
