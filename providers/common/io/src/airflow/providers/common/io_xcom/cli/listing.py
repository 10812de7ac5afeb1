"""What is below a location, a page at a time. fsspec's own walks hold everything, and skip what they cannot read."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any, NamedTuple

from airflow.providers.common.io_xcom.cli.failures import CommandError
from airflow.providers.common.io_xcom.settings import Location
from airflow.providers.common.io_xcom.storage.connections import is_s3, resolve
from airflow.providers.common.io_xcom.storage.files import describe


class Entry(NamedTuple):
    name: str
    """Relative to the location."""
    size: int
    modified: float
    upload_id: str | None = None
    """Set for a multipart upload that was begun and never finished."""


def files(location: Location) -> Iterator[Entry]:
    fs, path = resolve(location)
    remedy = "Check that it exists and may be listed" + " (s3:ListBucket)" * is_s3(fs)
    with _explained(f"Cannot list {location.url}", remedy):
        if location.scheme == "file":
            yield from _local(path, "")
        elif is_s3(fs):
            for name, item in _s3(fs, path, "list_objects_v2", "Contents", "ContinuationToken"):
                yield Entry(name, item["Size"], item["LastModified"].timestamp())
        else:
            yield from _folder_by_folder(fs, path, "")


def uploads(location: Location) -> Iterator[Entry]:
    """Other stores than S3 expire unfinished uploads themselves."""
    fs, path = resolve(location)
    if is_s3(fs):
        with _explained(f"Cannot list the uploads in {location.url}", "Allow s3:ListBucketMultipartUploads"):
            for name, item in _s3(fs, path, "list_multipart_uploads", "Uploads", "KeyMarker", "UploadIdMarker"):
                yield Entry(name, 0, _begun(fs, path.partition("/")[0], item), item["UploadId"])


def _begun(fs: Any, bucket: str, upload: dict[str, Any]) -> float:
    if "Initiated" in upload:
        return float(upload["Initiated"].timestamp())
    # SeaweedFS dates only the parts. An upload with none counts as new, and takes no room.
    parts = []
    with suppress(FileNotFoundError):
        parts = fs.call_s3("list_parts", Bucket=bucket, Key=upload["Key"], UploadId=upload["UploadId"]).get("Parts", [])
    return max((float(part["LastModified"].timestamp()) for part in parts), default=time.time())


def _s3(fs: Any, path: str, operation: str, field: str, *markers: str) -> Iterator[tuple[str, Any]]:
    bucket, _, key = path.partition("/")
    prefix = f"{key}/" if key else ""
    position: dict[str, str] = {}
    while True:
        page = fs.call_s3(operation, Bucket=bucket, Prefix=prefix, **position)
        for item in page.get(field, ()):
            if item["Key"].startswith(prefix):
                yield item["Key"].removeprefix(prefix), item
        if not page.get("IsTruncated"):
            return
        previous, position = position, {marker: page[f"Next{marker}"] for marker in markers}
        if position == previous:
            raise OSError("the store sent the same page again")


def _local(folder: str, prefix: str) -> Iterator[Entry]:
    with os.scandir(folder) as entries:
        for entry in entries:
            # A task may delete its files meanwhile.
            with suppress(FileNotFoundError):
                if entry.is_file(follow_symlinks=False):
                    facts = entry.stat(follow_symlinks=False)
                    yield Entry(prefix + entry.name, facts.st_size, facts.st_mtime)
                # At the top of a volume is a folder that only root may read.
                elif entry.is_dir(follow_symlinks=False) and prefix + entry.name != "lost+found":
                    yield from _local(entry.path, f"{prefix}{entry.name}/")


def _folder_by_folder(fs: Any, folder: str, prefix: str) -> Iterator[Entry]:
    items = fs.ls(folder, detail=True)
    fs.invalidate_cache()
    for item in items:
        path = item["name"].rstrip("/")
        name = prefix + path.rpartition("/")[2]
        # Some stores list a folder's placeholder within it.
        if path.strip("/") == folder.strip("/"):
            continue
        with suppress(FileNotFoundError):
            if item["type"] == "directory":
                yield from _folder_by_folder(fs, path, f"{name}/")
            elif item["type"] == "file":
                modified = item.get("mtime") or item.get("last_modified")
                known = modified if isinstance(modified, datetime) else fs.modified(path)
                yield Entry(name, item["size"], known.timestamp())


@contextmanager
def _explained(failure: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise CommandError(f"{failure}: {describe(error)}. {remedy}.") from error
