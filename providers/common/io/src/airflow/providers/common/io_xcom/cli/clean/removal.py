"""Deletes files in batches, aborts uploads, removes the local folders that this empties, and logs it in Airflow."""

from __future__ import annotations

import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from itertools import islice

from airflow.providers.common.io_xcom.cli import database
from airflow.providers.common.io_xcom.cli.clean import tasks
from airflow.providers.common.io_xcom.cli.failures import CommandError
from airflow.providers.common.io_xcom.cli.output import counted
from airflow.providers.common.io_xcom.settings import Location, settings
from airflow.providers.common.io_xcom.storage import files
from airflow.providers.common.io_xcom.storage.connections import store_of
from airflow.providers.common.io_xcom.storage.stores.base import Entry
from airflow.providers.common.io_xcom.storage.stores.folder import LocalFolder

_EVENT = "cli_xcom_files_clean"
_BATCH = 1000
# Less than Airflow takes to go from a new or cleared run to a task that pushes.
_TRUSTED_SECONDS = 0.25


def remove(base: Location, entries: Iterable[Entry]) -> None:
    store, folders = store_of(base), _Folders(base)
    remaining, done, size = iter(entries), 0, 0
    record = partial(database.record_event, _EVENT, path=base.url, deployment=settings().deployment)
    try:
        while batch := list(islice(remaining, _BATCH)):
            try:
                files.delete_many(base.child(entry.name) for entry in batch if not entry.upload_id)
                for entry in batch:
                    if entry.upload_id:
                        store.abort(base.child(entry.name).url, entry.upload_id)
            except Exception as error:
                raise CommandError(
                    f"Stopped after at least {counted(done, 'file')}: {files.describe(error.__cause__ or error)}."
                    f" Allow deleting below {base.url} (on S3, s3:DeleteObject and s3:AbortMultipartUpload), and"
                    " run clean again."
                ) from error
            done, size = done + len(batch), size + sum(entry.size for entry in batch)
            folders.remove_if_empty({entry.name.rpartition("/")[0] for entry in batch})
    except BaseException:
        with suppress(CommandError):
            record(files=done, bytes=size, finished=False)
        raise
    record(files=done, bytes=size, finished=True)


class _Folders:
    """A writer makes its folder and then opens its file, so even an empty folder stays while its run is under way."""

    def __init__(self, base: Location) -> None:
        self._base, self._store = base, store_of(base)
        self._active: set[str] = set()
        self._trusted_until = 0.0

    def remove_if_empty(self, folders: set[str]) -> None:
        # Some libraries' rmdir would also remove what a folder holds.
        if not isinstance(self._store, LocalFolder):
            return
        for folder in folders:
            while folder and not self._is_active(folder) and self._store.remove_if_empty(self._base.child(folder).url):
                folder = folder.rpartition("/")[0]

    def _is_active(self, folder: str) -> bool:
        if time.monotonic() > self._trusted_until:
            self._active = tasks.active_run_folders()
            self._trusted_until = time.monotonic() + _TRUSTED_SECONDS
        return "/".join(folder.split("/")[:2]) in self._active
