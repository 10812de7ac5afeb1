"""A Parquet column back to the Python values that ``cells`` put in it."""

from __future__ import annotations

import io
import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Context, Decimal
from importlib import import_module
from itertools import accumulate, compress, pairwise, repeat
from operator import setitem
from typing import Any, cast
from uuid import UUID

import msgspec

from airflow.providers.common.io_xcom.exact import arrays, codec, columns, library_scalars, subclasses, zones
from airflow.providers.common.io_xcom.exact.columns import Column
from airflow.providers.common.io_xcom.formats import parquet
from airflow.providers.common.io_xcom.formats.base import arrow_compute, library, pandas

# None when Arrow's own values are right, or one of ``_STEPS`` and its arguments.
Plan = list[Any] | None

_SHORT_ARRAY = 16
_EXACT = Context(prec=100)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def restore(array: Any, plan: Plan) -> Column:
    """A plan tells only of the cells that are not null."""
    pa, kind = parquet.pyarrow(), array.type
    if plan is None and not _needs_converting(kind):
        return cast("Column", array.to_pylist())
    if array.null_count == len(array):
        return [None] * len(array)
    array = array if plan and plan[0] == "batches" else parquet.in_one_piece(array)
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


def _once_each(array: Any, build: Callable[[Any], Column]) -> Column:
    """Build each distinct value once: days and prices repeat."""
    encoded = array.dictionary_encode()
    distinct = build(encoded.dictionary)
    return distinct if len(distinct) == len(array) else list(map(distinct.__getitem__, encoded.indices.to_pylist()))


def _parsed(parse: Callable[[str], Any]) -> Callable[[Any], Column]:
    return lambda array: _once_each(array, lambda distinct: list(map(parse, distinct.cast("string").to_pylist())))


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


def _batches(array: Any, batches: list[tuple[int, Plan]]) -> Column:
    starts = accumulate((count for count, _ in batches), initial=0)
    return columns.items_of(
        restore(array.slice(start, n), plan) for start, (n, plan) in zip(starts, batches, strict=False)
    )


def _dicts(array: Any, plans: dict[str, Plan], layouts: list[list[str]], places: list[int] | None) -> Column:
    used = set(columns.items_of(layouts))
    fields = {f.name: restore(array.field(n), plans.get(f.name)) for n, f in enumerate(array.type) if f.name in used}
    if places is None:
        # Filling copies of one dict takes half the time of building each from pairs.
        dicts = list(map(dict.copy, repeat(dict.fromkeys(layouts[0]), len(array))))
        for name in layouts[0]:
            columns.run(map(setitem, dicts, repeat(name), fields[name]))
        return dicts
    pairs = [[(name, fields[name]) for name in names] for names in layouts]
    return [{name: cells[row] for name, cells in pairs[place]} for row, place in enumerate(places)]


def _lists(array: Any, plan: Plan, collection: str = "list") -> Column:
    items, lengths = restore(array.flatten(), plan), array.value_lengths().unique().to_pylist()
    build = subclasses.base_named(collection)
    if len(lengths) == 1 and 0 < lengths[0] <= _SHORT_ARRAY:
        return list(map(build, zip(*[iter(items)] * lengths[0], strict=True)))
    return _cut(items, array) if build is list else list(map(build, _cut(items, array)))


def _cut(items: Any, lists: Any) -> Column:
    return [items[start:end] for start, end in pairwise(accumulate(lists.value_lengths().to_pylist(), initial=0))]


def _cut_array(flat: Any, lists: Any) -> Column:
    """NumPy gives the rows of a matrix in half the time of as many slices."""
    numpy, lengths = library("numpy", "numpy"), lists.value_lengths().to_numpy()
    if (longest := lengths.max()) == lengths.min():
        return list(flat.reshape(len(lengths), longest))
    if longest > _SHORT_ARRAY:
        return _cut(flat, lists)
    cells, starts = numpy.empty(len(lengths), object), lengths.cumsum() - lengths
    for length in range(longest + 1):
        rows = numpy.flatnonzero(lengths == length)
        cells[rows] = numpy.fromiter(flat[starts[rows, None] + numpy.arange(length)], object, len(rows))
    return cast("Column", cells.tolist())


def _arrays(array: Any, plan: Plan, kinds: list[list[Any]], places: list[int] | None) -> Column:
    """Flat arrays of one dtype are parts of one, as when Arrow makes them."""
    numpy, items, is_masked = library("numpy", "numpy"), array.flatten(), [kind[2] for kind in kinds]
    if plan is None and arrays.share_a_flat_dtype(kinds, "biuf"):
        flat = numpy.zeros(len(items), kinds[0][0])
        present = items.is_valid().to_numpy(zero_copy_only=False) if items.null_count else slice(None)
        flat[present] = items.drop_null().to_numpy(zero_copy_only=False)
    elif plan is None and items.type == "string" and not items.null_count and arrays.share_a_flat_dtype(kinds, "O"):
        # Tags repeat.
        encoded = items.dictionary_encode()
        flat = encoded.dictionary.to_numpy(zero_copy_only=False)[encoded.indices.to_numpy()]
    elif arrays.share_a_flat_dtype(kinds, "O" if any(is_masked) else "OUSmM"):
        (flat,) = arrays.restore([restore(items, plan)], [[kinds[0][0], None, False]], None)
    else:
        return arrays.restore(_lists(array, plan), kinds, places)
    cells = _cut_array(flat, array)
    if any(is_masked):
        masks = _cut_array(items.is_null().to_numpy(zero_copy_only=False), array)
        for row in compress(range(len(cells)), map(is_masked.__getitem__, places or repeat(0))):
            cells[row] = numpy.ma.MaskedArray(cells[row], masks[row])
    return cells


def _json(array: Any, noted: Any) -> Column:
    pa, texts = parquet.pyarrow(), getattr(array, "storage", array).cast("large_binary")
    all_texts = pa.LargeListArray.from_arrays([0, len(texts)], texts)
    lines = arrow_compute().binary_join(all_texts, pa.scalar(b"\n", texts.type))[0].as_py()
    return columns.items_of(codec.decode_lines(io.BytesIO(lines), noted, dict))


def _integers(array: Any, marks: str | None) -> Column:
    """Without marks, every whole number was an integer."""
    pa, compute = parquet.pyarrow(), arrow_compute()
    if marks is None:
        is_integer = compute.equal(compute.floor(array), array)
    else:
        is_integer = compute.equal(
            pa.Array.from_buffers(pa.uint8(), len(marks), [None, pa.py_buffer(marks.encode())]), ord("1")
        )
    numbers, integers = array.to_pylist(), array.filter(is_integer).cast("int64").to_pylist()
    columns.run(map(setitem, repeat(numbers), compute.indices_nonzero(is_integer).to_pylist(), integers))
    return cast("Column", numbers)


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
    start = EPOCH.astimezone(timezone(offset * timedelta.resolution))
    start = start.replace(tzinfo=None) if tuple(zone) == zones.NAIVE else start
    return zones.place(list(map(start.__add__, _durations(microseconds))), zone, fold)


def _datetimes(array: Any, clocks: list[Any], places: list[int] | None) -> Column:
    if places is None:
        return _once_each(array.cast("int64"), lambda distinct: _on_clock(distinct.to_pylist(), clocks[0]))
    return _by_label(array.cast("int64").to_pylist(), clocks, places, _on_clock)


def _pendulum_datetimes(array: Any, plan: Plan) -> Column:
    return library_scalars.as_pendulum(restore(array, plan))


def _timestamps(array: Any, clock: list[Any]) -> Column:
    return _once_each(array, lambda distinct: to_moments(distinct, _on_clock([0], clock)[0].tzinfo).tolist())


def _timedeltas(array: Any) -> Column:
    return _once_each(array, lambda distinct: pandas().TimedeltaIndex(distinct.to_numpy()).tolist())


def to_moments(array: Any, zone: Any) -> Any:
    """Return Arrow's timestamps as a pandas ``DatetimeIndex`` in this zone."""
    counts = array.cast(parquet.pyarrow().timestamp(array.type.unit)).to_numpy(zero_copy_only=False)
    moments = pandas().DatetimeIndex(counts, copy=not counts.flags.writeable)
    return moments if zone is None else moments.tz_localize("UTC").tz_convert(zone)


_STEPS: dict[str, Callable[..., Column]] = {
    "batches": _batches,
    "dicts": _dicts,
    "lists": _lists,
    "arrays": _arrays,
    "json": _json,
    "integers": _integers,
    "bytearrays": lambda array: list(map(bytearray, array.to_pylist())),
    "memoryviews": lambda array, item: [memoryview(cell).cast(item) for cell in array.to_pylist()],
    "decimals": _decimals,
    "datetimes": _datetimes,
    "pendulum dates": lambda array: _parsed(import_module("pendulum").Date.fromisoformat)(array),
    "pendulum datetimes": _pendulum_datetimes,
    "timestamps": _timestamps,
    "timedeltas": _timedeltas,
    "numpy": lambda array, name, plan: list(library("numpy", "numpy").array(restore(array, plan), name)),
}
