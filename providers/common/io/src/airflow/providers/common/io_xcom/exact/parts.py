"""Nested values that go in other files, such as frames and streams. The JSON holds a text that says where."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any, NamedTuple

from airflow.providers.common.io_xcom.errors import UnstorableValueError
from airflow.providers.common.io_xcom.exact import columns, places, refusal, shapes
from airflow.providers.common.io_xcom.exact.collector import collector_resumed
from airflow.providers.common.io_xcom.exact.columns import Column
from airflow.providers.common.io_xcom.exact.plans import PartReference
from airflow.providers.common.io_xcom.exact.scalars import LateText, Lowered


class Attached(NamedTuple):
    text: str
    reference: PartReference
    item: int | None = None
    """Its position in a file that holds a list of such values."""


# Stores several values, perhaps in one file, and yields where each is.
Together = Callable[[Column], Iterator[Attached]]
# Stores a nested value, or returns what will store it with others. It returns None alike for all values of a type.
Attach = Callable[[Any], Attached | Together | None]
# Reads a file of a nested value, or of a list of them.
Detach = Callable[[PartReference], Any]


class _Part(LateText):
    def __init__(self, value: Any) -> None:
        # Holding on to a value keeps its id from being reused.
        self.value = value

    def found_at(self, attached: Attached) -> None:
        self.text, self.reference, self.item = attached


class Parts:
    """The parts of one batch. It may be lowered more than once, and each is still written once."""

    def __init__(self, attach: Attach) -> None:
        self._attach = attach
        self._known: dict[int, _Part] = {}
        self._waiting: dict[int, Together] = {}
        self._unfinished: list[tuple[list[_Part], Any]] = []

    @collector_resumed()
    def lower(self, values: Column, *, at_once: bool) -> Lowered | None:
        if not all(map(self._take, values)):
            return None
        if at_once:
            self._write(dict.fromkeys(id(value) for value in values if id(value) in self._waiting))
        parts = [self._known[id(value)] for value in values]
        plan: Any = ("parts", [], [], [])
        self._unfinished.append((parts, plan))
        return Lowered(list(parts), plan, shapes.STRING)

    def write_waiting(self) -> None:
        """Call this before the lowered batch is encoded."""
        if self._waiting:
            with collector_resumed():
                self._write(list(self._waiting))

    def finish_plans(self, roots: Iterable[tuple[str, Any]]) -> None:
        """Name each file once, with the first place of a value in it, given the batch's named values."""
        if not self._unfinished:
            return
        firsts = [_first_in_each_file(parts) for parts, _ in self._unfinished]
        known = places.find((part.value for part in columns.values_of(firsts)), roots)
        for (parts, (_, references, found, picks)), first in zip(self._unfinished, firsts, strict=True):
            numbers = {path: n for n, path in enumerate(first)}
            references += (part.reference for part in first.values())
            found += (re.sub(r"^\w+", "", known.get(id(part.value), "")) for part in first.values())
            picks += ([numbers[part.reference["path"]], part.item] for part in parts)

    def _take(self, value: Any) -> bool:
        if id(value) not in self._known:
            with _refusing(value):
                result = self._attach(value)
            if result is None:
                return False
            self._known[id(value)] = part = _Part(value)
            if isinstance(result, Attached):
                part.found_at(result)
            else:
                self._waiting[id(value)] = result
        return True

    def _write(self, ids: Iterable[int]) -> None:
        for together, group in columns.group(map(self._waiting.pop, ids), ids).items():
            # After a refusal in a trial, the batch may go on without these.
            parts = list(map(self._known.pop, group))
            written = together([part.value for part in parts])
            for part in parts:
                with _refusing(part.value):
                    part.found_at(next(written))
                self._known[id(part.value)] = part


def _first_in_each_file(parts: list[_Part]) -> dict[str, _Part]:
    first: dict[str, _Part] = {}
    for part in parts:
        first.setdefault(part.reference["path"], part)
    return first


@contextmanager
def _refusing(value: Any) -> Iterator[None]:
    try:
        yield
    except UnstorableValueError as error:
        raise refusal.of_part(value, error) from error.__cause__


class Detaching:
    """Reads the parts of one batch, and a file that several share only once."""

    def __init__(self, detach: Detach) -> None:
        self._detach = detach
        self._lists: dict[str, Column] = {}
        self._given: set[int] = set()

    def value(self, reference: PartReference, item: int | None) -> Any:
        if item is None:
            return self._detach(reference)
        if reference["path"] not in self._lists:
            self._lists[reference["path"]] = self._detach(reference)
        if id(value := self._lists[reference["path"]][item]) in self._given:
            return deepcopy(value)
        self._given.add(id(value))
        return value
