"""The references to a value's nested frames, streams and files, which its notes hold."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from airflow.providers.common.io_xcom.exact import notes
from airflow.providers.common.io_xcom.reference import Reference
from airflow.providers.common.io_xcom.storage.names import FileName


def parts_of(details: dict[str, Any]) -> Iterator[Reference]:
    if details.get("parts"):
        for plan in notes.entries(details["notes"]["plans"]):
            for part in _references(plan):
                yield part
                yield from parts_of(part.details)


def _references(plan: Any) -> Iterator[Reference]:
    if isinstance(plan, dict) and isinstance(path := plan.get("path"), str) and FileName.of_url(path):
        yield Reference(**plan)
    elif isinstance(plan, dict | list):
        for child in plan.values() if isinstance(plan, dict) else plan:
            yield from _references(child)
