"""Nested values that get a file of their own, such as frames and streams. The JSON holds that file's path."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any

from airflow.providers.common.io_xcom.errors import UnstorableValueError
from airflow.providers.common.io_xcom.exact import places, refusal, shapes
from airflow.providers.common.io_xcom.exact.collector import collector_resumed
from airflow.providers.common.io_xcom.exact.columns import Column
from airflow.providers.common.io_xcom.exact.plans import PartReference
from airflow.providers.common.io_xcom.exact.scalars import Lowered

# Stores a nested value and returns its path and reference, or returns None, alike for all values of a type.
Attach = Callable[[Any], tuple[str, PartReference] | None]


class Parts:
    """The parts of one batch. It may be lowered more than once, and each is still written once."""

    def __init__(self, attach: Attach) -> None:
        self._attach = attach
        # Holding on to a value keeps its id from being reused.
        self._written: dict[int, tuple[Any, str, PartReference]] = {}
        self._unplaced: list[tuple[Column, list[str]]] = []

    @collector_resumed()
    def lower(self, values: Column) -> Lowered | None:
        if not all(map(self._write, values)):
            return None
        _, paths, references = zip(*(self._written[id(value)] for value in values), strict=True)
        found: list[str] = []
        self._unplaced.append((values, found))
        return Lowered(list(paths), ("parts", list(references), found), shapes.STRING)

    def _write(self, value: Any) -> bool:
        try:
            if id(value) not in self._written and (part := self._attach(value)):
                self._written[id(value)] = (value, *part)
        except UnstorableValueError as error:
            raise refusal.of_part(value, error) from error.__cause__
        return id(value) in self._written

    def note_places(self, roots: Iterable[tuple[str, Any]]) -> None:
        """Complete the plans, given the batch's named values."""
        if self._unplaced:
            known = places.find((value for value, _, _ in self._written.values()), roots)
            for values, found in self._unplaced:
                found += (re.sub(r"^\w+", "", known.get(id(value), "")) for value in values)
