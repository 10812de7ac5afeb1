"""Where in a value an object is, such as ``value[700]['lines']``. Columns forget this, so it is searched for."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from airflow.providers.common.io_xcom.exact import state

_MAX_LENGTH = 200


def find(wanted: Iterable[Any], roots: Iterable[tuple[str, Any]]) -> dict[int, str]:
    """Return the first place of each wanted object, by its id, given the named values to search."""
    missing, found = set(map(id, wanted)), {}
    queue, seen = deque(roots), set()
    while queue and missing:
        place, value = queue.popleft()
        if id(value) in missing:
            missing.remove(id(value))
            found[id(value)] = place if len(place) < _MAX_LENGTH else f"{place[:_MAX_LENGTH]}..."
        elif id(value) not in seen and (children := [(place + step, child) for step, child in _children(value)]):
            seen.add(id(value))
            queue += children
    return found


def _children(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        yield from ((f"[{key!r}]", item) for key, item in dict.items(value))
        yield from ((" (a key)", key) for key in value)
    elif isinstance(value, list | tuple | set | frozenset | deque):
        yield from ((f"[{index}]", item) for index, item in enumerate(value))
    if hasattr(type(value), "__pydantic_fields_set__"):
        yield from ((f".{name}", item) for name, item in (*value, *(value.__pydantic_private__ or {}).items()))
    elif state.is_record(type(value)) or isinstance(value, state.CONTAINERS):
        yield from ((f".{name}", item) for name, item in state.attributes(value).items())
