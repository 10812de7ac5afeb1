"""Writes a file to S3, sending parts while the caller makes the next. s3fs' own file waits for each one."""

from __future__ import annotations

import asyncio
from concurrent.futures import Future
from typing import Any

PART_SIZE = 5 * 2**20
# S3 takes 10,000 parts, so the last ones are larger.
_SMALL_PARTS = 8000
_LARGE_PART_SIZE = 64 * 2**20
_PARTS_IN_FLIGHT = 2


class S3Upload:
    """A part's failure is raised by a later ``write``, or by ``close``."""

    def __init__(self, fs: Any, path: str) -> None:
        self._fs, self._path = fs, path
        bucket, key, _ = fs.split_path(path)
        self._target = {"Bucket": bucket, "Key": key}
        # botocore would stream bytes in small pieces, each of which waits for the encoder to release the GIL.
        self._part = bytearray()
        self._sent: list[Future[dict[str, Any]]] = []

    def write(self, data: memoryview) -> None:
        while data:
            room = (PART_SIZE if len(self._sent) < _SMALL_PARTS else _LARGE_PART_SIZE) - len(self._part)
            self._part += data[:room]
            if len(data) > room:
                self._send_part()
            data = data[room:]

    def close(self) -> None:
        if self._sent:
            self._send_part()
            parts = {"Parts": [part.result() for part in self._sent]}
            self._fs.call_s3("complete_multipart_upload", **self._target, MultipartUpload=parts)
        else:
            self._fs.call_s3("put_object", **self._target, Body=self._part)
        self._fs.invalidate_cache(self._path)

    def discard(self) -> None:
        for part in self._sent:
            part.cancel()
        if "UploadId" in self._target:
            self._fs.call_s3("abort_multipart_upload", **self._target)

    def _send_part(self) -> None:
        if not self._sent:
            self._target["UploadId"] = self._fs.call_s3("create_multipart_upload", **self._target)["UploadId"]
        elif len(self._sent) >= _PARTS_IN_FLIGHT:
            self._sent[-_PARTS_IN_FLIGHT].result()
        self._sent.append(
            asyncio.run_coroutine_threadsafe(self._upload(len(self._sent) + 1, self._part), self._fs.loop)
        )
        self._part = bytearray()

    async def _upload(self, number: int, body: bytearray) -> dict[str, Any]:
        answer = await self._fs._call_s3("upload_part", **self._target, PartNumber=number, Body=body)
        return {"PartNumber": number} | {name: answer[name] for name in ("ETag", "ChecksumSHA256") if name in answer}
