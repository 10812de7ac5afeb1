"""A pull: the value that a row holds, or the one in the file that it names."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from airflow.providers.common.io_xcom import inline
from airflow.providers.common.io_xcom.reference import CLASS_PATH, row_data
from airflow.providers.common.io_xcom.storage.overlap import overlapped
from airflow.providers.common.io_xcom.values import watching
from airflow.providers.common.io_xcom.values.rows import reference_in

R = TypeVar("R")


def pull(row: Any) -> Any:
    reference = reference_in(row)
    if reference is None:
        return inline.load(row)
    # Every task imports this module, and most never meet a file.
    from airflow.providers.common.io_xcom.values.source import FileSource

    watching.note_read(reference)
    return FileSource(reference).value()


def load_overlapped(load: Callable[[Any], R], rows: list[Any]) -> list[R]:
    """Load rows in order, overlapping the waits if several are in a remote store."""
    remote = sum(map(_is_remote, rows))
    return overlapped(load, rows) if remote > 1 else list(map(load, rows))


def _is_remote(row: Any) -> bool:
    url = data["path"] if (data := row_data(row, CLASS_PATH)) else row
    return type(url) is str and "://" in url and not url.startswith("file:")
