"""Whether a small value may stay in the database as Airflow stores it."""

from __future__ import annotations

import json
import math
import sys
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cache
from typing import Any
from uuid import UUID

from airflow.providers.common.io_xcom import compat
from airflow.providers.common.io_xcom.values import stock_rows

_RESERVED_KEYS = frozenset(("__classname__", "__id__", "__type"))
_MAX_DEPTH = 32

NOT_ORDINARY: Any = object()


def ordinary_row(value: Any, *, give_up_at: int = sys.maxsize) -> Any:
    """Return the row that Airflow would store if that is exact, and else ``NOT_ORDINARY``.

    So that a large value costs nothing here, stop on seeing about ``give_up_at`` bytes.
    """
    if type(value) is str and stock_rows.looks_like_reference(value):
        return NOT_ORDINARY
    # SQLite gives a JSON column numeric affinity, so a bare 1.0 would come back as 1.
    if type(value) is float and value.is_integer():
        return NOT_ORDINARY
    check = _Check(give_up_at)
    if not check.keeps((value,), 0):
        return NOT_ORDINARY
    return compat.serde().serialize(value) if check.has_objects else value


def size_of(row: Any) -> int:
    """Measure as the stock backend does."""
    return len(json.dumps(row))


class _Check:
    def __init__(self, budget: int) -> None:
        self._budget = budget
        self.has_objects = False

    def keeps(self, values: Any, depth: int) -> bool:
        """Tell whether Airflow, its API and every database leave all these values as they are."""
        self._budget -= 2 * len(values)
        if self._budget < 0 or depth > _MAX_DEPTH:
            return False
        for value in values:
            cls = type(value)
            if cls is str:
                self._budget -= len(value)
                kept = self._budget >= 0 and "\0" not in value and (value.isascii() or _is_unicode(value))
            elif cls is int:
                kept = -(2**63) <= value < 2**63
            elif cls is float:
                # PostgreSQL drops the sign of zero, and writes 1e16 as an integer.
                kept = 0 < abs(value) < 1e15 or (value == 0 and math.copysign(1, value) > 0)
            elif cls is dict:
                kept = self.keeps(value.values(), depth + 1) and _keeps_keys(value)
            elif cls is list:
                kept = self.keeps(value, depth + 1)
            else:
                kept = value is None or cls is bool or self._keeps_object(value, depth)
            if not kept:
                return False
        return True

    def _keeps_object(self, value: Any, depth: int) -> bool:
        self.has_objects = True
        cls = type(value)
        if cls in (tuple, set, frozenset):
            return self.keeps(value, depth + 1)
        if cls is Decimal:
            return "." in (text := str(value)) and "E" not in text and _airflow_keeps_decimals()
        if cls is date:
            return True
        # Airflow changes a datetime's zone and rounds a timedelta. Its first 3.x releases cannot read a UUID.
        if cls in (datetime, timedelta, UUID):
            return False
        from airflow.providers.common.io_xcom import formats
        from airflow.providers.common.io_xcom.exact import objects

        fields = None if formats.pick(value) else objects.as_airflow_keeps(value)
        return fields is not None and self.keeps(fields, depth + 1)


@cache
def _airflow_keeps_decimals() -> bool:
    """Older releases write a float."""
    return bool(compat.serde().serialize(Decimal("1.10"))["__data__"] == "1.10")


def _keeps_keys(mapping: dict[Any, Any]) -> bool:
    for key in mapping:
        if type(key) is not str or key in _RESERVED_KEYS or "\0" in key or not (key.isascii() or _is_unicode(key)):
            return False
    return True


def _is_unicode(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True
