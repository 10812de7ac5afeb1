"""Lets the task policy see the pulls before a task and the pushes after it, which Airflow makes on its own."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from airflow.providers.common.io_xcom.reference import Reference, XComId

Push = Callable[[XComId, Any], Any]

# Not context variables: pulls also run on other threads, and a task's context has ended when its result is pushed.
_readers: list[list[Reference]] = []
_push_handler: Callable[[Push, XComId, Any], Any] | None = None


@contextmanager
def files_read() -> Iterator[list[Reference]]:
    """Collect the files whose contents are read in the block."""
    _readers.append([])
    try:
        yield _readers[-1]
    finally:
        _readers.pop()


def note_read(reference: Reference) -> None:
    for references in _readers:
        references.append(reference)


def handle_pushes(handler: Callable[[Push, XComId, Any], Any] | None) -> None:
    global _push_handler
    _push_handler = handler


def around_push(push: Push, xcom: XComId, value: Any) -> Any:
    return _push_handler(push, xcom, value) if _push_handler else push(xcom, value)
