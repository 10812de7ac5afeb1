"""The references to a value's nested frames, streams and files, which its notes hold."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from airflow.providers.common.io_xcom.exact import notes
from airflow.providers.common.io_xcom.reference import Reference


def parts_of(details: dict[str, Any]) -> Iterator[Reference]:
    return (part for _, part in placed_parts(details))


def placed_parts(details: dict[str, Any], within: str = "") -> Iterator[tuple[str, Reference]]:
    """Yield each file once, after its place in the value, such as ``['weights']``. Version 1 only numbers them."""
    seen = set()
    for number, found in enumerate(notes.parts(details["notes"]) if details.get("parts") else (), 1):
        if found.reference["path"] not in seen:
            seen.add(found.reference["path"])
            place, part = within + (found.place or f" part {number}"), Reference(**found.reference)
            yield place.strip(), part
            yield from placed_parts(part.details, place)
