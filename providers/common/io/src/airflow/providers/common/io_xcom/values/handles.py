"""What ``store_as`` and ``store_file`` return: a value that is already in its file."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from airflow.providers.common.io_xcom.reference import Reference
from airflow.providers.common.io_xcom.values.source import FileSource


class StoredValue:
    """Return it from a task, or push it. The first push takes the file, and later ones get a copy."""

    def __init__(self, reference: Reference) -> None:
        self.reference = reference
        self._untaken = [reference]

    def take(self) -> Reference | None:
        try:
            return self._untaken.pop()
        except IndexError:
            return None

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.reference.path}>"


class StoredRecords(StoredValue, Sequence[Any]):
    """A sequence, which is what Airflow requires of a value that feeds ``.expand()``."""

    @cached_property
    def _items(self) -> Any:
        return FileSource(self.reference).value()

    def __len__(self) -> int:
        return self.reference.rows or 0

    def __getitem__(self, index: Any) -> Any:
        return self._items[index]

    def __iter__(self) -> Iterator[Any]:
        yield from self._items
