"""A Parquet column back to the Python values that ``cells`` put in it."""

from __future__ import annotations

import io
import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Context, Decimal
from importlib import import_module
from itertools import accumulate, pairwise, repeat, starmap
from operator import attrgetter, setitem
from typing import Any, cast
from uuid import UUID

import msgspec

from airflow.providers.common.io_xcom.exact import arrays, codec, columns, zones
from airflow.providers.common.io_xcom.exact.columns import Column
from airflow.providers.common.io_xcom.formats import parquet
from airflow.providers.common.io_xcom.formats.base import library

# None when Arrow's own values are right, or one of ``_STEPS`` and its arguments.
Plan = list[Any] | None

_EXACT = Context(prec=100)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def restore(array: Any, plan: Plan) -> Column:
    """A plan tells only of the cells that are not null."""
    pa, kind = parquet.pyarrow(), array.type
    if plan is None and not _needs_converting(kind):
        return cast("Column", array.to_pylist())
    if array.null_count == len(array):
        return [None] * len(array)
    array = parquet.in_one_piece(array)
    if array.null_count:
        take = iter(restore(array.drop_null(), plan)).__next__
        return [take() if is_present else None for is_present in array.is_valid().to_pylist()]
    if plan:
        return _STEPS[plan[0]](array, *plan[1:])
    return _lists(array, None) if pa.types.is_list(kind) else _FROM_ARROW[_name_of(kind)](array)


def _name_of(kind: Any) -> str:
    return re.split(r"\W", str(kind), maxsplit=1)[0]


def _needs_converting(kind: Any) -> bool:
    children = (kind.field(position).type for position in range(kind.num_fields))
    return _name_of(kind) in _FROM_ARROW or any(map(_needs_converting, children))


def _parsed(parse: Callable[[str], Any]) -> Callable[[Any], Column]:
    """Build each distinct value once: days and prices repeat."""

    def convert(array: Any) -> Column:
        encoded = array.dictionary_encode()
        distinct = list(map(parse, encoded.dictionary.cast("string").to_pylist()))
        return list(map(distinct.__getitem__, encoded.indices.to_pylist()))

    return convert


def _durations(microseconds: Column) -> Column:
    return list(map(timedelta.resolution.__mul__, microseconds))


# By the first word of Arrow's name for the type. Its own ``to_pylist`` takes up to twenty times as long for these.
_FROM_ARROW: dict[str, Callable[[Any], Column]] = {
    "date32": _parsed(date.fromisoformat),
    "decimal128": _parsed(_EXACT.create_decimal),
    "duration": lambda array: _durations(array.cast("int64").to_pylist()),
    "extension": lambda array: msgspec.convert(array.storage.to_pylist(), list[UUID]),
    "time64": _parsed(time.fromisoformat),
}


def _by_label(values: Column, distinct: list[Any], places: list[int] | None, mend: Callable[..., Column]) -> Column:
    if places is None:
        return mend(values, distinct[0])
    groups = columns.group(places, values)
    return columns.ungroup(places, {place: mend(group, distinct[place]) for place, group in groups.items()})


def _dicts(array: Any, plans: dict[str, Plan], layouts: list[list[str]], places: list[int] | None) -> Column:
    def build(rows: Column | range, names: list[str]) -> Column:
        # Filling copies of one dict takes half the time of building each from pairs.
        dicts = list(map(dict.copy, repeat(dict.fromkeys(names), len(rows))))
        for name in names:
            cells = fields[name] if places is None else map(fields[name].__getitem__, rows)
            columns.run(map(setitem, dicts, repeat(name), cells))
        return dicts

    used = set(columns.items_of(layouts))
    fields = {f.name: restore(array.field(n), plans.get(f.name)) for n, f in enumerate(array.type) if f.name in used}
    return _by_label(cast("Column", range(len(array))), layouts, places, build)


def _lists(array: Any, plan: Plan) -> Column:
    return _cut(restore(array.flatten(), plan), array)


def _cut(items: Any, lists: Any) -> Column:
    bounds = pairwise(accumulate(lists.value_lengths().to_pylist(), initial=0))
    return list(map(items.__getitem__, starmap(slice, bounds)))


def _arrays(array: Any, plan: Plan, kinds: list[list[Any]], places: list[int] | None) -> Column:
    if places or any(kinds[0][1:]):
        return arrays.restore(_lists(array, plan), kinds, places)
    # Flat arrays of one dtype are parts of one, as when Arrow makes them.
    items = array.flatten()
    if plan is None and kinds[0][0][1:2] in ("b", "i", "u", "f"):
        return _cut(items.to_numpy(zero_copy_only=False).astype(kinds[0][0]), array)
    return _cut(arrays.restore([restore(items, plan)], kinds, None)[0], array)


def _json(array: Any, noted: Any) -> Column:
    lines = b"\n".join(getattr(array, "storage", array).cast("binary").to_pylist())
    return columns.items_of(codec.decode_lines(io.BytesIO(lines), noted, dict))


def _integers(array: Any, marks: str | None) -> Column:
    """Without marks, every whole number was an integer."""
    if marks is None:
        return [int(number) if number.is_integer() else number for number in array.to_pylist()]
    return [int(number) if mark == "1" else number for number, mark in zip(array.to_pylist(), marks, strict=True)]


def _decimals(array: Any, negative_zeros: list[int], exponents: list[int], places: list[int] | None) -> Column:
    def rescale(group: Column, exponent: int) -> Column:
        unit = Decimal((0, (1,), exponent))
        return group if group[0].same_quantum(unit) else list(map(_EXACT.quantize, group, repeat(unit)))

    values = _by_label(restore(array, None), exponents, places, rescale)
    for position in negative_zeros:
        values[position] = values[position].copy_negate()
    return values


def _on_clock(microseconds: Column, clock: list[Any]) -> Column:
    offset, (zone, fold) = clock
    # Count on the value's own clock: in UTC, the last hours of 9999 may be out of range.
    start = _EPOCH.astimezone(timezone(offset * timedelta.resolution))
    start = start.replace(tzinfo=None) if tuple(zone) == zones.NAIVE else start
    return zones.place(list(map(start.__add__, _durations(microseconds))), zone, fold)


def _pendulum_datetimes(array: Any, plan: Plan) -> Column:
    fields = attrgetter("year", "month", "day", "hour", "minute", "second", "microsecond", "tzinfo")
    build = import_module("pendulum").DateTime
    return [build(*fields(moment), fold=moment.fold) for moment in restore(array, plan)]


def to_moments(array: Any, zone: Any) -> Any:
    """Return Arrow's timestamps as a pandas ``DatetimeIndex`` in this zone."""
    counts = array.cast(parquet.pyarrow().timestamp(array.type.unit)).to_numpy(zero_copy_only=False)
    moments = library("pandas", "pandas").DatetimeIndex(counts, copy=not counts.flags.writeable)
    return moments if zone is None else moments.tz_localize("UTC").tz_convert(zone)


_STEPS: dict[str, Callable[..., Column]] = {
    "dicts": _dicts,
    "lists": _lists,
    "arrays": _arrays,
    "json": _json,
    "integers": _integers,
    "bytearrays": lambda array: list(map(bytearray, array.to_pylist())),
    "memoryviews": lambda array, item: [memoryview(cell).cast(item) for cell in array.to_pylist()],
    "decimals": _decimals,
    "datetimes": lambda array, clocks, places: _by_label(array.cast("int64").to_pylist(), clocks, places, _on_clock),
    "pendulum dates": lambda array: _parsed(import_module("pendulum").Date.fromisoformat)(array),
    "pendulum datetimes": _pendulum_datetimes,
    "timestamps": lambda array, clock: to_moments(array, _on_clock([0], clock)[0].tzinfo).tolist(),
}
