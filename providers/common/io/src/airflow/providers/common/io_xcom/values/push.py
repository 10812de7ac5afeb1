"""A push: small or large, which format, which store, and the row."""

from __future__ import annotations

from typing import Any

from airflow.providers.common.io_xcom.reference import XComId
from airflow.providers.common.io_xcom.settings import settings
from airflow.providers.common.io_xcom.values import small

# The scheduler reads a branch's decision straight from the database.
_SCHEDULER_KEY = "skipmixin_key"
# Looking through more than this in Python costs more than encoding it.
_QUICK_LOOK_BYTES = 1024


def push(xcom: XComId, value: Any) -> Any:
    threshold = -1 if xcom.key == _SCHEDULER_KEY or value is None else settings().threshold
    if threshold:
        row = small.ordinary_row(value, give_up_at=_QUICK_LOOK_BYTES)
        if row is not small.NOT_ORDINARY and (threshold < 0 or small.size_of(row) < threshold):
            return row
    from airflow.providers.common.io_xcom.values.writer import to_row

    return to_row(xcom, value, threshold)
