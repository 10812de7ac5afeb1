"""A Parquet column back to the Python values that ``cells`` put in it."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Context, Decimal
from itertools import repeat
from typing import Any, cast
from uuid import UUID

import msgspec

from airflow.providers.common.io_xcom.exact import columns, zones
from airflow.providers.common.io_xcom.exact.columns import Column, Plan
from airflow.providers.common.io_xcom.formats import parquet

_EXACT = Context(prec=100)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def to_python(array: Any) -> Column:
    """Return the cells as ``restore`` takes them, with a datetime as its microseconds since the epoch.

    Arrow's own ``to_pylist`` takes up to twenty times as long for the types in ``_FROM_ARROW``.
    """
    pa, kind = parquet.pyarrow(), array.type
    if not _needs_converting(kind):
        return cast("Column", array.to_pylist())
    if isinstance(array, pa.ChunkedArray):
        return columns.items_of(map(to_python, array.chunks))
    if array.null_count:
        take = iter(to_python(array.drop_null())).__next__
        return [take() if is_present else None for is_present in array.is_valid().to_pylist()]
    if pa.types.is_struct(kind):
        rows = zip(*map(to_python, array.flatten()), strict=True)
        return list(map(dict, map(zip, repeat([field.name for field in kind]), rows)))
    if pa.types.is_list(kind):
        return columns.lists_of(to_python(array.flatten()), array.value_lengths().to_pylist())
    return _FROM_ARROW[_name_of(kind)](array)


def _name_of(kind: Any) -> str:
    return re.split(r"\W", str(kind), maxsplit=1)[0]


def _needs_converting(kind: Any) -> bool:
    children = (kind.field(position).type for position in range(kind.num_fields))
    return _name_of(kind) in _FROM_ARROW or any(map(_needs_converting, children))


def _microseconds(array: Any) -> Column:
    return cast("Column", array.cast("int64").to_pylist())


def _parsed(parse: Callable[[str], Any]) -> Callable[[Any], Column]:
    """Build each distinct value once: days and prices repeat."""

    def convert(array: Any) -> Column:
        encoded = array.dictionary_encode()
        distinct = list(map(parse, encoded.dictionary.cast("string").to_pylist()))
        return list(map(distinct.__getitem__, encoded.indices.to_pylist()))

    return convert


def _durations(microseconds: Column) -> Column:
    return list(map(timedelta.resolution.__mul__, microseconds))


# By the first word of Arrow's name for the type.
_FROM_ARROW: dict[str, Callable[[Any], Column]] = {
    "date32": _parsed(date.fromisoformat),
    "decimal128": _parsed(_EXACT.create_decimal),
    "duration": lambda array: _durations(_microseconds(array)),
    "extension": lambda array: msgspec.convert(array.storage.to_pylist(), list[UUID]),
    "time64": _parsed(time.fromisoformat),
    "timestamp": _microseconds,
}


def _by_label(values: Column, distinct: list[Any], places: list[int] | None, mend: Callable[..., Column]) -> Column:
    if places is None:
        return mend(values, distinct[0])
    groups = columns.group(places, values)
    return columns.ungroup(places, {place: mend(group, distinct[place]) for place, group in groups.items()})


def restore(values: Column, plan: Plan) -> Column:
    """Mend what ``to_python`` gave."""
    if plan is None:
        return values
    present = columns.without_none(values)
    restored = _RESTORE[plan[0]](present, *plan[1:])
    return restored if len(present) == len(values) else columns.with_none(values, restored)


def _restore_dicts(dicts: Column, plans: dict[str, Plan], layouts: list[Any], places: list[int] | None) -> Column:
    def keep(group: Column, names: list[str]) -> Column:
        return group if list(group[0]) == list(names) else [{name: d[name] for name in names} for d in group]

    dicts = _by_label(dicts, layouts, places, keep)
    for name, plan in plans.items():
        columns.replace_field(dicts, name, lambda field, plan=plan: restore(field, plan))  # type: ignore[misc]
    return dicts


def _restore_decimals(values: Column, negative_zeros: list[int], exponents: list[int], places: Any) -> Column:
    def rescale(group: Column, exponent: int) -> Column:
        unit = Decimal((0, (1,), exponent))
        return group if group[0].same_quantum(unit) else list(map(_EXACT.quantize, group, repeat(unit)))

    values = _by_label(values, exponents, places, rescale)
    for position in negative_zeros:
        values[position] = values[position].copy_negate()
    return values


def _place(microseconds: Column, label: list[Any]) -> Column:
    offset, (zone, fold) = label
    # Count on the value's own clock: in UTC, the last hours of 9999 may be out of range.
    start = _EPOCH.astimezone(timezone(offset * timedelta.resolution))
    start = start.replace(tzinfo=None) if tuple(zone) == zones.NAIVE else start
    return zones.place(list(map(start.__add__, _durations(microseconds))), zone, fold)


_RESTORE: dict[str, Callable[..., Column]] = {
    "dicts": _restore_dicts,
    "lists": lambda lists, plan: columns.refill_lists(lists, restore(columns.items_of(lists), plan)),
    "decimals": _restore_decimals,
    "datetimes": lambda values, labels, places: _by_label(values, labels, places, _place),
}
