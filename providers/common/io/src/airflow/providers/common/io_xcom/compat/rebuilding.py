"""Airflow's own way to rebuild the objects that it has serialized."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from typing import Any

from airflow.providers.common.io_xcom import compat

# Airflow always allows these, and rebuilding one opens whichever file or host the row names.
_OPENERS = ("deltalake.table.DeltaTable", "pyiceberg.table.Table")


def rebuilt(row: Any) -> Any:
    """Only a task may follow a row elsewhere. A notebook and the API server hold other rights than its author."""
    if _can_open() and not compat.has_supervisor():
        for name in _class_names(row):
            if name in _OPENERS:
                raise ImportError(f"This XCom holds a {name}, which opens the place that it names. Pull it in a task.")
    return compat.serde().deserialize(row)


@cache
def _can_open() -> bool:
    return any(find_spec(name.partition(".")[0]) for name in _OPENERS)


def _class_names(row: Any) -> Iterator[Any]:
    if isinstance(row, dict):
        yield row.get("__classname__")
        yield row.get("__type")
    for child in row.values() if isinstance(row, dict) else row if isinstance(row, list | tuple) else ():
        yield from _class_names(child)
