"""Tries the configuration for real, one step at a time."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from airflow.providers.common.io_xcom.cli import database, listing
from airflow.providers.common.io_xcom.cli.failures import CommandError
from airflow.providers.common.io_xcom.errors import SettingError, XComFileError
from airflow.providers.common.io_xcom.reference import OUR_BACKEND, XComId
from airflow.providers.common.io_xcom.settings import settings
from airflow.providers.common.io_xcom.storage import files
from airflow.providers.common.io_xcom.storage.connections import store_of
from airflow.providers.common.io_xcom.storage.names import FileName
from airflow.providers.common.io_xcom.storage.stores.folder import LocalFolder
from airflow.providers.common.io_xcom.tasks.policy import why_inactive
from airflow.providers.common.io_xcom.values.running import configured_backends

OK, WARNING, FAILED, SKIPPED = "ok", "warning", "failed", "skipped"
_OWNER = "A test file"
_CONTENT = b'[{"written by": "airflow xcom-files check"}]'


class Step(NamedTuple):
    check: str
    status: str
    detail: str


def try_everything() -> list[Step]:
    steps = [_step("backend", _backend), _step("database", _database)]
    if steps[0].status == OK:
        steps.append(_step("task policy", _task_policy, WARNING))
    steps.append(_step("settings", _settings))
    if steps[-1].status == OK:
        if steps[1].status == OK:
            # At -1 its owner has asked for what Airflow does by default.
            steps.append(_step("threshold", _threshold, FAILED if settings().threshold >= 0 else WARNING))
        steps += [_step("deployment", _deployment, WARNING), _step("connection", _connection)]
    if steps[-1].status == OK:
        steps += _Probe().steps()
    tried, last = {step.check for step in steps}, steps[-1].check
    untried = [name for name in ("deployment", "connection", "write", "read", "list", "delete") if name not in tried]
    return steps + [Step(name, SKIPPED, f"Fix {last} first.") for name in untried]


def _step(name: str, attempt: Callable[[], str], on_failure: str = FAILED) -> Step:
    try:
        return Step(name, OK, attempt())
    except (CommandError, SettingError, XComFileError) as error:
        return Step(name, on_failure, str(error))


def _backend() -> str:
    remedy = f"Set [core] xcom_backend = {OUR_BACKEND}"
    try:
        backends = configured_backends()
    except Exception as error:
        raise CommandError(f"The XCom backend cannot be loaded: {files.describe(error)}. {remedy}") from error
    if OUR_BACKEND not in backends:
        raise CommandError(f"The XCom backend is {backends[0]}. {remedy}")
    return backends[0]


def _task_policy() -> str:
    if reason := why_inactive():
        raise CommandError(f"Off, so Airflow logs and copies large values around each task: {reason}.")
    return "Active: tasks' logs and rendered fields show one line for a value in a file."


def _database() -> str:
    return f"{database.address()}, with {' and '.join(table.name for table in database.live_xcom_tables())}"


def _settings() -> str:
    found = settings()
    return f"{found.require_base().url}, threshold {found.threshold}, compression {found.compression or 'none'}"


def _threshold() -> str:
    threshold, buffer = settings().threshold, database.mysql_sort_buffer()
    # MySQL's binary JSON takes up to four times the room of the text.
    if buffer and not 0 <= threshold <= buffer // 4:
        raise CommandError(
            f"MySQL must fit a row in its sort buffer of {buffer:,} bytes, so a larger value would be pushed and then"
            f" fail to be pulled. Set [common.io] xcom_objectstorage_threshold = {buffer // 4}, or raise"
            " sort_buffer_size to four times the threshold."
        )
    return "The database can return every value below it."


def _deployment() -> str:
    if name := settings().deployment:
        return name
    raise CommandError("Files are not marked as this Airflow's, so clean spares them. Set [xcom_files] deployment.")


def _connection() -> str:
    base = settings().require_base()
    try:
        store_of(base)
    except SettingError:
        raise
    except Exception as error:
        raise CommandError(
            f"Cannot open {base.url}: {files.describe(error)}. Check the connection and the store's provider."
        ) from error
    if base.scheme == "file":
        return "None needed. Every worker must mount this folder."
    return base.conn_id or "None named, so this machine's own credentials apply."


class _Probe:
    """A small file, named so that ``clean`` removes it if this is killed."""

    def __init__(self) -> None:
        self._base = settings().require_base()
        # No task and no other check writes to this folder, so it can be removed.
        self._top = f"xcom-files-check-{os.urandom(6).hex()}"
        self._name = FileName.new(XComId(self._top, "check", "check", "probe"), settings().deployment)
        self._location = self._base.child(self._name)

    def steps(self) -> Iterator[Step]:
        try:
            yield (written := _step("write", self._write))
            if written.status == OK:
                yield _step("read", self._read)
                yield _step("list", self._list, WARNING)
                yield _step("delete", self._delete)
        finally:
            self._remove_folders()

    def _write(self) -> str:
        self._fingerprint = files.put(self._location, _OWNER, _CONTENT)
        return f"Wrote {len(_CONTENT)} bytes."

    def _read(self) -> str:
        try:
            files.StoredFile(self._location, _OWNER, self._fingerprint).read()
        except XComFileError as error:
            cause = files.describe(error.__cause__) if error.__cause__ else "other bytes came back"
            raise CommandError(f"Cannot read {self._location.url}: {cause}. Allow reading (s3:GetObject).") from error
        return "The same bytes came back."

    def _list(self) -> str:
        top = self._base.child(self._top)
        try:
            names = [f"{self._top}/{entry.name}" for entry in listing.files_and_uploads(top)]
        except CommandError as error:
            raise CommandError(f"{error} Only clean needs this.") from error
        if str(self._name) not in names:
            raise CommandError("The store's listing lacks the new file, so clean may overlook files.")
        return "The file is listed."

    def _delete(self) -> str:
        try:
            files.delete(self._location)
        except Exception as error:
            raise CommandError(
                f"Cannot delete {self._location.url}: {files.describe(error)}. Allow deleting (s3:DeleteObject)."
            ) from error
        return "The file is deleted."

    def _remove_folders(self) -> None:
        store, folder = store_of(self._base), self._name.folder
        while folder and isinstance(store, LocalFolder) and store.remove_if_empty(self._base.child(folder).url):
            folder = folder.rpartition("/")[0]
