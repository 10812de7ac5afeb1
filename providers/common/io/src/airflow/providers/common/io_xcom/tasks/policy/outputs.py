"""``multiple_outputs``: Airflow pushes each item and then the whole dict, and a large item is stored only once."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from airflow.providers.common.io_xcom.reference import XComId
from airflow.providers.common.io_xcom.tasks.policy.summary import has_parts
from airflow.providers.common.io_xcom.values.handles import StoredValue
from airflow.providers.common.io_xcom.values.push import shared_items

_WORTH_SHARING_BYTES = 64 * 1024


def stored_outputs(xcom: XComId, outputs: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return what to push for each key, and what to push for the whole."""
    items = dict(shared_items(xcom, outputs))
    whole = dict(items)
    for key, original in outputs.items():
        if items[key] is original or isinstance(original, StoredValue):
            continue
        file = items[key].reference
        # At threshold 0 even a number has a file. The dict's own file should hold that number, and not a path.
        if file.reader == "json" and file.size < _WORTH_SHARING_BYTES and not has_parts(file):
            items[key], whole[key] = StoredValue(replace(file, shared=False)), original
    return items, whole
