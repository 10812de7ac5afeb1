"""A small value's row: Airflow's own wherever that is exact, so that other systems can read it over REST."""

from __future__ import annotations

import json
import sys
from contextvars import ContextVar
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import cache
from typing import Any, ClassVar
from uuid import UUID

from airflow.providers.common.io_xcom import compat, inline
from airflow.providers.common.io_xcom.reference import XComId
from airflow.providers.common.io_xcom.values import stock_rows

_RESERVED_KEYS = frozenset(("__classname__", "__id__", "__type", inline.ORDER_KEY))
_MAX_DEPTH = 32

# In a loop, an XCom's id has the iteration, and Airflow's API wants the map index.
public_index: ContextVar[int] = ContextVar("public_index")


class Small:
    """A value that may stay in the database."""

    _database_keeps_order: ClassVar[bool | None] = None

    def __init__(self, value: Any, *, give_up_at: int = sys.maxsize, wrapped: Any = None) -> None:
        """So that a large value costs nothing here, it counts as not ordinary after about ``give_up_at`` bytes."""
        self._value, self._budget, self._wrapped = value, give_up_at, wrapped
        self._layouts: dict[tuple[str, ...], None] = {}
        self._has_objects = False
        # SQLite gives a JSON column numeric affinity, so a bare 1.0 comes back as 1.
        self._has_fragile_numbers = type(value) is float and value.is_integer()
        is_lookalike = type(value) is str and stock_rows.looks_like_reference(value)
        self.is_ordinary = not is_lookalike and self._airflow_keeps((value,), 0)
        self._row = compat.serde().serialize(value) if self.is_ordinary and self._has_objects else value

    def size(self) -> int:
        """Measure an ordinary value as the stock backend does."""
        return len(json.dumps(self._row))

    def row(self, xcom: XComId) -> Any:
        if self.is_ordinary and not (self._layouts or self._has_fragile_numbers):
            return self._row
        row = self._ordered_row(xcom) if self.is_ordinary else None
        if row is not None and (not self._has_fragile_numbers or _is_kept(xcom, row, in_order=False)):
            return row
        return self._wrapped or _wrap(self._value)

    def _ordered_row(self, xcom: XComId) -> Any:
        """PostgreSQL and MySQL sort keys by length, and a table's columns are in the order of its keys."""
        moved = [list(names) for names in self._layouts if list(names) != sorted(names, key=_place_in_database)]
        if not moved:
            return self._row
        if Small._database_keeps_order is None and compat.has_supervisor():
            Small._database_keeps_order = compat.may_be_on_sqlite() and _is_kept(xcom, self._row, in_order=True)
        if Small._database_keeps_order:
            return self._row
        is_ambiguous = len(set(map(frozenset, self._layouts))) < len(self._layouts)
        return None if is_ambiguous else inline.with_key_order(self._row, moved)

    def _airflow_keeps(self, values: Any, depth: int) -> bool:
        """Tell whether Airflow and its API leave these values as they are, and every database takes them."""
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
                # PostgreSQL returns a large float as an integer, and Airflow's messages hold none past 64 bits.
                kept = -1e18 < value < 1e18
                self._has_fragile_numbers = self._has_fragile_numbers or _is_fragile(value)
            elif cls is dict:
                kept = self._airflow_keeps(value.values(), depth + 1) and _keeps_keys(value)
                if kept and len(value) > 1:
                    self._layouts[tuple(value)] = None
            elif cls is list:
                kept = self._airflow_keeps(value, depth + 1)
            else:
                kept = value is None or cls is bool or self._keeps_object(value, depth)
            if not kept:
                return False
        return True

    def _keeps_object(self, value: Any, depth: int) -> bool:
        self._has_objects = True
        if type(value) in (tuple, set, frozenset):
            return self._airflow_keeps(value, depth + 1)
        if isinstance(value, date | timedelta | Decimal | UUID):
            if not _survives_airflow(value):
                return False
            # Airflow writes these two as a float of seconds.
            if isinstance(value, datetime):
                return self._airflow_keeps([value.timestamp()], depth)
            return not isinstance(value, timedelta) or self._airflow_keeps([value.total_seconds()], depth)
        from airflow.providers.common.io_xcom import formats
        from airflow.providers.common.io_xcom.exact import objects

        if formats.pick(value) or (contents := objects.as_airflow_keeps(value)) is None:
            return False
        # The order of an object's own fields means nothing.
        return all(
            _keeps_keys(fields) and self._airflow_keeps(fields.values(), depth + 1)
            if type(fields) is dict
            else self._airflow_keeps([fields], depth + 1)
            for fields in contents
        )


def _survives_airflow(value: Any) -> bool:
    """Airflow changes some zones, rounds some durations and, in its first 3.x releases, decimals and UUIDs."""
    if isinstance(value, datetime) and value.tzinfo is None:
        return False  # It would follow each worker's own zone.
    # One example settles the common cases. Until 2242, a float holds a timestamp's microseconds.
    if type(value) is datetime and value.tzinfo is UTC and not value.fold and 1970 < value.year < 2200:
        return _example_survives(datetime(2000, 1, 1, 0, 0, 0, 1, UTC))
    if type(value) is Decimal:
        return "." in (text := str(value)) and "E" not in text and _example_survives(Decimal("1.10"))
    return type(value) is date or _comes_back(value)


def _comes_back(value: Any) -> bool:
    try:
        found = inline.load(compat.serde().serialize(value))
    except Exception:
        return False
    return (type(found), repr(found), getattr(found, "fold", 0)) == (
        type(value),
        repr(value),
        getattr(value, "fold", 0),
    )


_example_survives = cache(_comes_back)


def _is_fragile(number: float) -> bool:
    """MySQL moves some floats of over 15 digits. PostgreSQL drops the sign of zero, and makes 1e16 an integer."""
    text = repr(number)
    return len(text) > 16 or "e" in text or text == "-0.0"


def _place_in_database(key: str) -> tuple[int, bytes]:
    return len(encoded := key.encode()), encoded


def _is_kept(xcom: XComId, row: Any, *, in_order: bool) -> bool:
    """Try the row in this deployment's database. Airflow replaces it at once with the one that we return."""
    if not compat.has_supervisor():
        return False
    found = compat.read_back(row, **xcom._replace(map_index=public_index.get(xcom.map_index))._asdict())
    return json.dumps(found, sort_keys=not in_order) == json.dumps(row, sort_keys=not in_order)


def _wrap(value: Any) -> Any:
    from airflow.providers.common.io_xcom.exact.codec import Encoding

    encoding = Encoding()
    return inline.wrap(b"".join(encoding.value(value)), encoding.notes)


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
