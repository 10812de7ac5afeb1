"""Reads XComs from outside Airflow, as in a notebook, through the API server alone."""

from __future__ import annotations

import atexit
import builtins
import hashlib
import os
import shutil
import ssl
import tempfile
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from difflib import get_close_matches
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, Self

from airflow.providers.common.io_xcom import inline
from airflow.providers.common.io_xcom.client import copies
from airflow.providers.common.io_xcom.client.server import Server
from airflow.providers.common.io_xcom.errors import XComFileError
from airflow.providers.common.io_xcom.reference import Reference, XComId
from airflow.providers.common.io_xcom.storage.names import safe
from airflow.providers.common.io_xcom.storage.overlap import overlapped
from airflow.providers.common.io_xcom.tables.frame_kinds import frame_kind
from airflow.providers.common.io_xcom.tables.view import view_of
from airflow.providers.common.io_xcom.values.members import download_name, has_members
from airflow.providers.common.io_xcom.values.rows import reference_in


class Listed(NamedTuple):
    """One XCom. The last four fields are None for a value in the database."""

    run_id: str
    task_id: str
    key: str
    map_index: int
    iteration: int | None
    timestamp: datetime
    format: str | None
    size: int | None
    rows: int | None
    path: str | None


class _Found(NamedTuple):
    xcom: XComId
    iteration: int | None
    reference: Reference | None
    row: Any


class Client:
    """Reads what its user could download in the XCom Files tab.

    Without ``run_id``, a call takes the latest run that has the XCom. ``iteration`` is for a task in a loop.
    Files that were read are kept in a temporary folder until ``close``, or until Python exits.
    """

    def __init__(
        self,
        url: str,
        token: str | None = None,
        *,
        username: str | None = None,
        password: str | None = None,
        verify: bool | ssl.SSLContext = True,
    ) -> None:
        self._server = Server(url, token, username, password, verify)

    def value(
        self,
        dag_id: str,
        task_id: str,
        run_id: str | None = None,
        key: str = "return_value",
        map_index: int | None = None,
        *,
        iteration: int | None = None,
    ) -> Any:
        """Return what a pull would. Without ``map_index``, a mapped task gives a list, in index order."""
        found = self._find(dag_id, task_id, run_id, key, map_index, iteration)
        values = [
            copies.LocalSource(copy).value() if copy else inline.load(each.row)
            for each, copy in zip(found, self._copies(found), strict=True)
        ]
        return values if map_index is None and found[0].xcom.map_index >= 0 else values[0]

    def table(
        self,
        dag_id: str,
        task_id: str,
        run_id: str | None = None,
        key: str = "return_value",
        map_index: int | None = None,
        *,
        iteration: int | None = None,
        kind: str = "polars",
        columns: Sequence[str] | None = None,
    ) -> Any:
        """Return what ``as_table`` would: the rows of all mapped indexes as one frame."""
        from airflow.providers.common.io_xcom.tables.arrow.frames import frame_of

        kind = frame_kind(kind)
        found = self._find(dag_id, task_id, run_id, key, map_index, iteration)
        rows = [(each.xcom, copy or each.row) for each, copy in zip(found, self._copies(found), strict=True)]
        return frame_of(view_of(rows, columns, source_of=copies.LocalSource), kind)

    def download(
        self,
        dag_id: str,
        task_id: str,
        run_id: str | None = None,
        key: str = "return_value",
        map_index: int | None = None,
        *,
        iteration: int | None = None,
        to: str | os.PathLike[str],
        progress: bool = True,
    ) -> Path:
        """Save an XCom's file as ``to``, or in it if it is a folder, and return its path once it is verified.

        A stored folder, or a value with nested parts, is saved as a new folder.
        """
        from rich.progress import DownloadColumn, Progress

        found, *_ = self._find(dag_id, task_id, run_id, key, map_index, iteration)
        if map_index is None and found.xcom.map_index >= 0:
            raise ValueError(f"Task {task_id!r} is mapped. Choose one of its files with map_index=.")
        if not (reference := found.reference):
            raise ValueError(f"{found.xcom} is in the database, with no file. Read it with value().")
        target = Path(to).expanduser().absolute()
        if target.is_dir() or os.fspath(to).endswith(("/", os.sep)):
            target /= download_name(found.xcom, "" if has_members(reference) else reference.extension)
        if has_members(reference) and target.exists():
            raise FileExistsError(f"{found.xcom} is saved as a new folder, and {target} exists. Give another to=.")
        target.parent.mkdir(parents=True, exist_ok=True)
        bar = Progress(*Progress.get_default_columns(), DownloadColumn(binary_units=True), disable=not progress)
        with bar, tempfile.TemporaryDirectory(prefix=".xcom-", dir=target.parent) as partial_folder:
            line = bar.add_task(safe(target.name))
            self._fetch(found, reference, Path(partial_folder), partial(bar.update, line))
            path = copies.path_in(Path(partial_folder), reference)
            (path.parent if has_members(reference) and reference.format != "folder" else path).replace(target)
        return target

    def list(
        self, dag_id: str, task_id: str | None = None, run_id: str | None = None, *, runs: int = 10
    ) -> builtins.list[Listed]:
        """Return the XComs of the latest runs that have any, the latest run first."""
        entries = self._server.json(dag_id, "index", task_id=task_id, run_id=run_id, runs=runs)
        listed = (Listed._make(map(entry.get, Listed._fields)) for entry in entries)
        return [each._replace(timestamp=datetime.fromisoformat(str(each.timestamp))) for each in listed]

    def close(self) -> None:
        """Delete the files that were read. Streams, lazy frames and paths that the client gave need them."""
        self._server.close()
        if folder := vars(self).pop("_folder", None):
            shutil.rmtree(folder, ignore_errors=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Client of {self._server.url}>"

    @cached_property
    def _folder(self) -> Path:
        # Not with the client itself: a value outlives a client that was made for one call.
        atexit.register(shutil.rmtree, folder := Path(tempfile.mkdtemp(prefix="xcom-client-")), ignore_errors=True)
        return folder

    def _find(
        self, dag_id: str, task_id: str, run_id: str | None, key: str, map_index: int | None, iteration: int | None
    ) -> builtins.list[_Found]:
        which = {"task_id": task_id, "run_id": run_id, "key": key, "map_index": map_index, "iteration": iteration}
        found = [
            _Found(
                XComId(dag_id, entry["run_id"], task_id, key, entry["map_index"]),
                iteration,
                Reference.from_row(entry.get("reference")),
                entry.get("row"),
            )
            for entry in self._server.json(dag_id, "rows", **which)
        ]
        if not found:
            raise self._absent(dag_id, which)
        # The API server gives each file as a reference. Readers would open one that a mere row names.
        if any(reference_in(each.row) for each in found):
            raise XComFileError(f"{found[0].xcom} names a file that the API server does not serve, so it is not read.")
        return found

    def _absent(self, dag_id: str, which: dict[str, Any]) -> LookupError:
        asked = ", ".join(f"{name}={value!r}" for name, value in which.items() if value is not None)
        listed = self.list(dag_id, run_id=which["run_id"], runs=1)
        of_task = [each for each in listed if each.task_id == which["task_id"]]
        name = "key" if of_task else "task_id"
        known = {getattr(each, name) for each in of_task or listed}
        close = [] if which[name] in known else get_close_matches(which[name], known, 1)
        remedy = f"Did you mean {name}={close[0]!r}?" if close else f"client.list({dag_id!r}) says what there is."
        return LookupError(f"Dag {dag_id!r} has no XCom with {asked}. {remedy}")

    def _copies(self, found: builtins.list[_Found]) -> builtins.list[Reference | None]:
        # A download in another thread could not be interrupted.
        return overlapped(self._copy, found) if len(found) > 1 else [self._copy(found[0])]

    def _copy(self, found: _Found) -> Reference | None:
        """Our files never change, so one copy of each will do. The stock backend's can."""
        if not (reference := found.reference):
            return None
        identity = os.urandom(16) if reference.checksum is None else repr(reference).encode()
        folder = self._folder / hashlib.sha256(identity).hexdigest()[:32]
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=self._folder) as partial_folder:
                self._fetch(found, reference, arrived := Path(partial_folder, "files"), lambda **_: None)
                arrived.rename(folder)
        return copies.local(folder, reference)

    def _fetch(self, found: _Found, reference: Reference, folder: Path, report: Callable[..., None]) -> None:
        dag_id, run_id, task_id, key, map_index = found.xcom
        which = {"run_id": run_id, "task_id": task_id, "key": key, "map_index": map_index}
        with self._server.stream(dag_id, "download", iteration=found.iteration, **which) as response:
            report(total=int(response.headers.get("Content-Length", 0)) or None)

            def pieces() -> Iterator[bytes]:
                for piece in response.iter_bytes():
                    report(advance=len(piece))
                    yield piece

            copies.save(pieces(), reference, folder)
