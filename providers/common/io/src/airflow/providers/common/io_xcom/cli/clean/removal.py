"""Deletes files in batches, aborts uploads, and removes the local folders that this empties."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from airflow.providers.common.io_xcom.cli.clean import tasks
from airflow.providers.common.io_xcom.cli.failures import CommandError
from airflow.providers.common.io_xcom.cli.listing import Entry
from airflow.providers.common.io_xcom.cli.output import counted
from airflow.providers.common.io_xcom.settings import Location
from airflow.providers.common.io_xcom.storage import files
from airflow.providers.common.io_xcom.storage.connections import resolve

_BATCH = 1000
# Less than Airflow takes to go from a new or cleared run to a task that pushes.
_TRUSTED_SECONDS = 0.25


def remove(base: Location, entries: Iterable[Entry]) -> None:
    folders = _Folders(base) if base.scheme == "file" else None
    remaining, done = iter(entries), 0
    while batch := list(islice(remaining, _BATCH)):
        try:
            files.delete_many(_locate(base, entry) for entry in batch if not entry.upload_id)
            for entry in batch:
                if entry.upload_id:
                    _abort(_locate(base, entry), entry.upload_id)
        except Exception as error:
            raise CommandError(
                f"Stopped after at least {counted(done, 'file')}: {files.describe(error)}. Allow deleting below"
                f" {base.url} (on S3, s3:DeleteObject and s3:AbortMultipartUpload), and run clean again."
            ) from error
        done += len(batch)
        if folders:
            folders.remove_if_empty({entry.name.rpartition("/")[0] for entry in batch})


def _locate(base: Location, entry: Entry) -> Location:
    return base._replace(url=f"{base.url}/{entry.name}")


def _abort(location: Location, upload_id: str) -> None:
    fs, path = resolve(location)
    bucket, _, key = path.partition("/")
    with suppress(FileNotFoundError):
        fs.call_s3("abort_multipart_upload", Bucket=bucket, Key=key, UploadId=upload_id)


class _Folders:
    """A writer makes its folder and then opens its file, so even an empty folder stays while its run is under way."""

    def __init__(self, base: Location) -> None:
        self._root = resolve(base)[1]
        self._active: set[str] = set()
        self._trusted_until = 0.0

    def remove_if_empty(self, folders: set[str]) -> None:
        for folder in folders:
            # rmdir refuses a folder that holds anything, and then its parents stay too.
            with suppress(OSError):
                while folder and not self._is_active(folder):
                    os.rmdir(f"{self._root}/{folder}")
                    folder = folder.rpartition("/")[0]

    def _is_active(self, folder: str) -> bool:
        if time.monotonic() > self._trusted_until:
            self._active = tasks.active_run_folders()
            self._trusted_until = time.monotonic() + _TRUSTED_SECONDS
        return "/".join(folder.split("/")[:2]) in self._active
