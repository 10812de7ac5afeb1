"""Runs a task's generators while it is still the task: under its timeout, and with its context."""

from __future__ import annotations

import inspect
import io
from collections.abc import Generator, Iterator
from itertools import chain, islice
from typing import Any

from airflow.sdk import Metadata

from airflow.providers.common.io_xcom import formats
from airflow.providers.common.io_xcom.compat import policy as internals
from airflow.providers.common.io_xcom.formats import json_lines
from airflow.providers.common.io_xcom.tasks.storing import store_as
from airflow.providers.common.io_xcom.values.source import FileSource


def stored(task: Any, context: Any, value: Any) -> Any:
    """Return a handle in place of an iterator, and anything else as it is."""
    if not isinstance(value, Iterator) or isinstance(value, io.IOBase):
        return value
    entry = formats.pick(value)
    if entry is not json_lines.STREAM:
        return store_as(value, "parquet") if entry and entry.name == "arrow reader" else value
    # A finished generator goes in as it is, to be refused.
    is_running = inspect.isgenerator(value) and value.gi_frame is not None
    return store_as(iter(_Items(task, context, value)) if is_running else value, "jsonl")  # type: ignore[arg-type]


def run_yielding(task: Any, context: Any) -> Any:
    """Call a function that yields. What it returns is its result, as in Airflow, and otherwise its items are."""
    items = _Items(task, context, task.python_callable(*task.op_args, **task.op_kwargs))
    rest = iter(items)
    first = list(islice(rest, 1))
    if not first and (items.returned is not None or items.had_metadata):
        return items.returned
    handle = store_as(chain(first, rest), "jsonl")
    if items.returned is None:
        return handle
    task.log.warning(
        "The task both yields items and returns a value. Its XCom is the value, and the items are dropped."
    )
    FileSource(handle.reference).delete()
    return items.returned


class _Items:
    """What a generator yields, but for ``Metadata``, which goes to the task's asset events."""

    returned: Any = None
    had_metadata = False

    def __init__(self, task: Any, context: Any, generator: Generator[Any, None, Any]) -> None:
        self._task, self._context, self._generator = task, context, generator

    def __iter__(self) -> Iterator[Any]:
        for item in self._all():
            if isinstance(item, Metadata):
                self.had_metadata = True
                internals.record_metadata(self._task, item, self._context)
            else:
                yield item

    def _all(self) -> Iterator[Any]:
        self.returned = yield from self._generator
