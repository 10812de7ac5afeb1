"""What object stores share: keys in place of folders, slow requests, and large files sent in parts."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import Future
from http import HTTPStatus
from typing import Any

from airflow.providers.common.io_xcom.storage.overlap import overlapped
from airflow.providers.common.io_xcom.storage.stores.base import Store


class Bucket(Store):
    def path(self, url: str) -> str:
        # The libraries' own parsers take some characters of a key as URL syntax.
        return url.partition("://")[2]

    def read(self, url: str, start: int, end: int) -> bytes:
        try:
            return super().read(url, start, end)
        except Exception as error:
            # The file ends before the range begins. Google's and Azure's clients name the status differently.
            status = getattr(error, "status_code", getattr(error, "code", None))
            if status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                return b""
            raise

    def delete_many(self, urls: Sequence[str]) -> None:
        overlapped(self.delete, urls)

    def split(self, url: str) -> tuple[str, str]:
        """Return the bucket and the key."""
        bucket, _, key = self.path(url).partition("/")
        return bucket, key

    def split_folder(self, url: str) -> tuple[str, str]:
        """Return the bucket, and what every key below the URL starts with."""
        bucket, key = self.split(url)
        return bucket, key and f"{key}/"


class UploadInParts(ABC):
    """Sends a small file in one request, and a large one's parts while the caller makes the next.

    fsspec's own files wait for each part. Here, a part's failure is raised by a later ``write``, or by ``commit``.
    """

    parts_in_flight = 2

    def __init__(self) -> None:
        # botocore would stream bytes in small pieces, each of which waits for the encoder to release the GIL.
        self._part = bytearray()
        self._sent: list[Future[Any]] = []

    def write(self, data: memoryview) -> None:
        while data:
            room = self.part_size(len(self._sent) + 1) - len(self._part)
            self._part += data[:room]
            if len(data) > room:
                self._send_next()
            data = data[room:]

    def commit(self) -> None:
        if not self._sent:
            self._send_whole(self._part)
            return
        self._send_next()
        self._join([part.result() for part in self._sent])

    def discard(self) -> None:
        for part in self._sent:
            part.cancel()

    def part_size(self, number: int) -> int:
        return 16 * 2**20

    @abstractmethod
    def _send_whole(self, body: bytearray) -> None: ...

    @abstractmethod
    def _send_part(self, number: int, body: bytearray) -> Future[Any]:
        """Start sending. Parts are numbered from 1."""

    @abstractmethod
    def _join(self, results: list[Any]) -> None: ...

    def _send_next(self) -> None:
        if len(self._sent) >= self.parts_in_flight:
            self._sent[-self.parts_in_flight].result()
        self._sent.append(self._send_part(len(self._sent) + 1, self._part))
        self._part = bytearray()
