"""Google Cloud Storage, through gcsfs."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime
from typing import Any, cast

from airflow.providers.common.io_xcom.storage.stores.base import Entry, NewFile
from airflow.providers.common.io_xcom.storage.stores.bucket import Bucket, UploadInParts


class GCS(Bucket):
    def begin(self, url: str) -> NewFile:
        return _Upload(self.fs, self.path(url))

    def files(self, url: str) -> Iterator[Entry]:
        bucket, prefix = self.split_folder(url)
        token = None
        while True:
            page = self.fs.call("GET", "b/{}/o", bucket, prefix=prefix or None, pageToken=token, json_out=True)
            for item in page.get("items", ()):
                modified = datetime.fromisoformat(item["updated"]).timestamp()
                yield Entry(item["name"].removeprefix(prefix), int(item["size"]), modified)
            if not (token := page.get("nextPageToken")):
                return

    def sign(self, url: str, seconds: int) -> str:
        try:
            return cast("str", self.fs.sign(self.path(url), expiration=seconds, version="v4"))
        except (AttributeError, ValueError) as error:
            raise ValueError("the connection has no service account to sign as") from error


class _Upload(UploadInParts):
    # A resumable upload takes its parts in order.
    parts_in_flight = 1

    def __init__(self, fs: Any, path: str) -> None:
        super().__init__()
        self._fs, self._path = fs, path
        self._sender = ThreadPoolExecutor(1)
        self._file: Any = None

    def discard(self) -> None:
        super().discard()
        self._sender.shutdown(wait=False)
        if self._file:
            # Or else its finalizer would finish the upload. Left open, it is no file, and expires after a week.
            self._file.closed = True

    def _send_whole(self, body: bytearray) -> None:
        self._fs.pipe_file(self._path, bytes(body))

    def _send_part(self, number: int, body: bytearray) -> Future[Any]:
        self._file = self._file or self._fs.open(self._path, "wb", block_size=self.part_size(number))
        return self._sender.submit(self._file.write, body)

    def _join(self, results: list[Any]) -> None:
        self._sender.shutdown()
        self._file.close()
