"""S3, and the stores that speak its protocol, through s3fs."""

from __future__ import annotations

import asyncio
import base64
import errno
import hashlib
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property
from typing import Any, cast

from airflow.providers.common.io_xcom.storage.stores.base import Entry, NewFile
from airflow.providers.common.io_xcom.storage.stores.bucket import Bucket, UploadInParts

PART_SIZE = 5 * 2**20
MAX_PARTS = 10_000
_SMALL_PARTS = 8000
_LARGE_PART_SIZE = 64 * 2**20


class S3(Bucket):
    def begin(self, url: str) -> NewFile:
        return _Upload(self.fs, *self.split(url))

    def read(self, url: str, start: int, end: int) -> bytes:
        try:
            return super().read(url, start, end)
        except OSError as error:
            if error.errno == errno.EINVAL and self.size(url) <= start:
                return b""
            raise

    def delete_many(self, urls: Sequence[str]) -> None:
        from fsspec.asyn import sync

        # s3fs' own bulk delete takes names as globs, and ignores the keys that S3 refuses.
        buckets, keys = zip(*map(self.split, urls), strict=True)
        self.fs.connect()
        events = sync(self.fs.loop, self.fs.get_s3, buckets[0]).meta.events
        events.register("before-call.s3.DeleteObjects", _add_md5, unique_id=__name__)
        objects = {"Objects": [{"Key": key} for key in keys], "Quiet": True}
        if refused := self.fs.call_s3("delete_objects", Bucket=buckets[0], Delete=objects).get("Errors"):
            raise OSError(f"the store kept {len(refused)} files, such as {refused[0]}")

    def files(self, url: str) -> Iterator[Entry]:
        for name, item in self._listed(url, "list_objects_v2", "Contents", "ContinuationToken"):
            yield Entry(name, item["Size"], item["LastModified"].timestamp())

    def uploads(self, url: str) -> Iterator[Entry]:
        for name, item in self._listed(url, "list_multipart_uploads", "Uploads", "KeyMarker", "UploadIdMarker"):
            yield Entry(name, 0, self._begun(self.split(url)[0], item), item["UploadId"])

    def abort(self, url: str, upload_id: str) -> None:
        bucket, key = self.split(url)
        with suppress(FileNotFoundError):
            self.fs.call_s3("abort_multipart_upload", Bucket=bucket, Key=key, UploadId=upload_id)

    def sign(self, url: str, seconds: int) -> str:
        return cast("str", self._signer.sign(self.path(url), expiration=seconds))

    @cached_property
    def _signer(self) -> Any:
        """Unless told otherwise, botocore signs URLs with version 2, which S3 refuses for KMS objects."""
        config = {"signature_version": "s3v4"} | self.fs.config_kwargs
        # Such a signature names the bucket's region, which on AWS need not be the connection's.
        options = {"config_kwargs": config, "cache_regions": not self.fs.endpoint_url}
        return type(self.fs)(*self.fs.storage_args, **self.fs.storage_options | options)

    def _begun(self, bucket: str, upload: dict[str, Any]) -> float:
        if "Initiated" in upload:
            return float(upload["Initiated"].timestamp())
        # SeaweedFS dates only the parts. An upload with none counts as new, and takes no room.
        answer = {}
        with suppress(FileNotFoundError):
            answer = self.fs.call_s3("list_parts", Bucket=bucket, Key=upload["Key"], UploadId=upload["UploadId"])
        return max((float(part["LastModified"].timestamp()) for part in answer.get("Parts", ())), default=time.time())

    def _listed(self, url: str, operation: str, field: str, *markers: str) -> Iterator[tuple[str, Any]]:
        bucket, prefix = self.split_folder(url)
        position: dict[str, str] = {}
        while True:
            page = self.fs.call_s3(operation, Bucket=bucket, Prefix=prefix, **position)
            for item in page.get(field, ()):
                if item["Key"].startswith(prefix):
                    yield item["Key"].removeprefix(prefix), item
            if not page.get("IsTruncated"):
                return
            previous, position = position, {marker: page[f"Next{marker}"] for marker in markers}
            if position == previous:
                raise OSError("the store sent the same page again")


def _add_md5(params: dict[str, Any], **_: Any) -> None:
    """Older stores insist on this header, which botocore no longer sends."""
    digest = hashlib.md5(params["body"], usedforsecurity=False).digest()
    params["headers"]["Content-MD5"] = base64.b64encode(digest).decode()


class _Upload(UploadInParts):
    def __init__(self, fs: Any, bucket: str, key: str) -> None:
        super().__init__()
        self._fs, self._path = fs, f"{bucket}/{key}"
        self._target = {"Bucket": bucket, "Key": key}

    def discard(self) -> None:
        super().discard()
        if "UploadId" in self._target:
            self._fs.call_s3("abort_multipart_upload", **self._target)

    def part_size(self, number: int) -> int:
        """Small parts overlap best with encoding, and large ones make room. R2 allows one size for a file."""
        if number > MAX_PARTS:
            raise OSError(errno.EFBIG, f"S3 takes {MAX_PARTS:,} parts, or about 150 GiB, so split the value")
        if ".r2.cloudflarestorage.com" in (self._fs.endpoint_url or "").lower():
            return super().part_size(number)
        return PART_SIZE if number <= _SMALL_PARTS else _LARGE_PART_SIZE

    def _send_whole(self, body: bytearray) -> None:
        self._fs.call_s3("put_object", **self._target, Body=body)
        self._fs.invalidate_cache(self._path)

    def _send_part(self, number: int, body: bytearray) -> Future[Any]:
        if number == 1:
            self._target["UploadId"] = self._fs.call_s3("create_multipart_upload", **self._target)["UploadId"]
        return asyncio.run_coroutine_threadsafe(self._upload(number, body), self._fs.loop)

    async def _upload(self, number: int, body: bytearray) -> dict[str, Any]:
        answer = await self._fs._call_s3("upload_part", **self._target, PartNumber=number, Body=body)
        return {"PartNumber": number} | {name: answer[name] for name in ("ETag", "ChecksumSHA256") if name in answer}

    def _join(self, results: list[Any]) -> None:
        self._fs.call_s3("complete_multipart_upload", **self._target, MultipartUpload={"Parts": results})
        self._fs.invalidate_cache(self._path)
