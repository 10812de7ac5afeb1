"""Saying where in a value the part that we refuse is."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from typing import Any

from airflow.providers.common.io_xcom.errors import UnstorableValueError


class Refusal(Exception):
    """Raised from within a column, which does not know where its values came from."""

    def __init__(self, culprit: object, reason: str) -> None:
        super().__init__(reason)
        self.culprit = culprit

    def within(self, places: Iterable[tuple[str, Any]]) -> UnstorableValueError:
        """Return the error for users, given the named values to search."""
        named = list(places)
        queue, seen = deque(named), set()
        while queue:
            place, value = queue.popleft()
            if value is self.culprit:
                break
            if id(value) not in seen and (children := _children(value)):
                seen.add(id(value))
                queue.extend((place + step, child) for step, child in children)
        else:
            place = f"a part of {named[0][0]}" + (f" to {named[-1][0]}" if len(named) > 1 else "")
        shown = place if len(place) < 200 else f"{place[:200]}..."
        return UnstorableValueError(f"{shown} {self}")


def _children(value: Any) -> list[tuple[str, Any]]:
    if isinstance(value, dict):
        return [(f"[{key!r}]", item) for key, item in value.items()] + [(" (a key)", key) for key in value]
    if isinstance(value, list | tuple | set | frozenset):
        return [(f"[{index}]", item) for index, item in enumerate(value)]
    attributes = (field.name for field in getattr(value, "__attrs_attrs__", ()))
    names = (*getattr(value, "__dataclass_fields__", ()), *attributes)
    return [(f".{name}", getattr(value, name, None)) for name in names]
