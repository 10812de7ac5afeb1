"""Runs a task's generators while it is still the task: under its timeout, and with its context."""

from __future__ import annotations

import asyncio
import inspect
import io
from collections.abc import AsyncIterator, Generator, Iterator
from itertools import chain, islice
from typing import Any

from airflow.sdk import Metadata

from airflow.providers.common.io_xcom import formats
from airflow.providers.common.io_xcom.compat import policy as internals
from airflow.providers.common.io_xcom.formats import json_lines
from airflow.providers.common.io_xcom.tasks.storing import store_result
from airflow.providers.common.io_xcom.values.source import FileSource


def stored(task: Any, context: Any, value: Any) -> Any:
    """Return a handle in place of an iterator, and anything else as it is."""
    if inspect.isasyncgen(value):
        value = _driven(value)
    if not isinstance(value, Iterator) or isinstance(value, io.IOBase):
        return value
    entry = formats.pick(value)
    if entry is not json_lines.STREAM:
        return store_result(value, "parquet") if entry and entry.name == "arrow reader" else value
    # A finished generator goes in as it is, to be refused.
    is_running = inspect.isgenerator(value) and value.gi_frame is not None
    return store_result(iter(_Items(task, context, value)) if is_running else value, "jsonl")  # type: ignore[arg-type]


def run_yielding(task: Any, context: Any) -> Any:
    """Call a function that yields. What it returns is its result, as in Airflow, and otherwise its items are."""
    generator = task.python_callable(*task.op_args, **task.op_kwargs)
    items = _Items(task, context, _driven(generator) if inspect.isasyncgen(generator) else generator)
    rest = iter(items)
    first = list(islice(rest, 1))
    if not first and (items.returned is not None or items.had_metadata):
        return items.returned
    handle = store_result(chain(first, rest), "jsonl")
    if items.returned is None:
        return handle
    task.log.warning(
        "The task both yields items and returns a value. Its XCom is the value, and the items are dropped."
    )
    FileSource(handle.reference).delete()
    return items.returned


def _driven(generator: AsyncIterator[Any]) -> Generator[Any, None, None]:
    """Run an async generator as one asyncio task, which its context managers need, and one item at a time."""
    handed: asyncio.Queue[list[Any]] = asyncio.Queue()

    async def hand_over() -> None:
        try:
            async for item in generator:
                handed.put_nowait([item])
                await handed.join()
        finally:
            handed.put_nowait([])

    with asyncio.Runner() as runner:
        loop = runner.get_loop()
        running = loop.create_task(hand_over())
        while boxed := loop.run_until_complete(handed.get()):
            yield boxed[0]
            handed.task_done()
        running.result()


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
