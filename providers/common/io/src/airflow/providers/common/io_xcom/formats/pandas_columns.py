"""One pandas column to an Arrow array and back, with its dtype and its kind of null."""

from __future__ import annotations

from contextlib import suppress
from datetime import datetime, timezone
from functools import cache, lru_cache
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pendulum.tz.local_timezone import get_local_timezone

from airflow.providers.common.io_xcom.exact import columns, zones
from airflow.providers.common.io_xcom.exact.collector import collector_paused
from airflow.providers.common.io_xcom.formats import parquet, parquet_types
from airflow.providers.common.io_xcom.formats.base import numpy_for_pandas, pandas
from airflow.providers.common.io_xcom.formats.cells import Cells
from airflow.providers.common.io_xcom.formats.cells_restoring import restore, to_moments

Plan = dict[str, Any]


class Stored(NamedTuple):
    array: Any
    plan: Plan
    cells: Cells | None = None
    """What converted the column, if it holds Python objects."""


# By column, the last categories or level entries and their conversion. Slices of one frame share them.
Seen = dict[str, tuple[Any, Stored]]
_ENTRIES_PER_CODE = 8


def _nulls() -> list[Any]:
    pd = pandas()
    return [None, numpy_for_pandas().nan, pd.NA, pd.NaT]


def to_arrow(values: Any, name: str, seen: Seen | None = None) -> Stored:
    """Convert the ``array`` of a Series or of a flat Index."""
    pd, pa = pandas(), parquet.pyarrow()
    values = numpy_for_pandas().asarray(values) if type(values) is pd.arrays.NumpyExtensionArray else values
    dtype = values.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return _categories(values, name, {} if seen is None else seen)
    if dtype == object:  # noqa: E721
        return _objects(values, name)
    if isinstance(dtype, pd.DatetimeTZDtype):
        values = _in_portable_zone(values, name)
    plan = _plan_for(values.dtype, name)
    with suppress(pa.ArrowException, TypeError, ValueError, OverflowError):
        if plan["kind"] == "zoned":
            return Stored(_zoned(values), plan)
        return Stored(pa.array(values, from_pandas=True), plan)
    if plan["kind"] == "intervals":
        # pandas 2 gives Arrow no intervals of times in a zone.
        ends = [_zoned(end.array) for end in (values.left, values.right)]
        return Stored(pa.StructArray.from_arrays(ends, ["left", "right"], mask=pa.array(values.isna())), plan)
    array, objects_plan, cells = _objects(numpy_for_pandas().asarray(values, object), name)
    return Stored(array, objects_plan | {"then": plan}, cells)


def _in_portable_zone(moments: Any, name: str) -> Any:
    """A zone with no name, such as the worker's own, goes to another machine by a name that fits, or as an offset."""
    sample = datetime(2000, 1, 1, tzinfo=moments.tz)
    if isinstance(moments.tz, timezone) or zones.labels([sample])[0][0] != zones.OFFSET:
        return moments
    clocks = moments.tz_localize(None)
    if moments.tz.utcoffset(None) is None and (local := _local_zone()):
        named = moments.tz_convert(local)
        if named.tz_localize(None).equals(clocks):
            return named
    offsets = (clocks - moments.tz_convert(None)).dropna().unique()
    offset, *others = list(offsets) or [sample.utcoffset()]
    if others:
        raise parquet.refused(name, "its time zone has no name", "Use tz_convert with one, such as 'Europe/Rome'")
    return moments.tz_convert(timezone(pandas().Timedelta(offset).to_pytimedelta()))


def _local_zone() -> ZoneInfo | None:
    with suppress(ZoneInfoNotFoundError, ValueError, TypeError):
        return ZoneInfo(get_local_timezone().name)
    return None


def _zoned(values: Any) -> Any:
    pa = parquet.pyarrow()
    array = pa.array(values.tz_convert(None).to_numpy(), from_pandas=True)
    with suppress(pa.ArrowException, TypeError):
        return array.view(pa.timestamp(values.unit, values.tz))
    return array.view(pa.timestamp(values.unit, "UTC"))


@cache
def _dtype_named(name: str) -> Any:
    return pandas().api.types.pandas_dtype(name)


def _plan_for(dtype: Any, name: str) -> Plan:
    pd = pandas()
    if isinstance(dtype, pd.ArrowDtype):
        return {"kind": "arrow"}
    if isinstance(dtype, pd.StringDtype):
        return {"kind": "text", "storage": dtype.storage, "nan": dtype.na_value is not pd.NA}
    if isinstance(dtype, pd.DatetimeTZDtype):
        # A datetime carries any zone that we can store.
        return {"kind": "zoned", "sample": datetime(2000, 1, 1, tzinfo=dtype.tz)}
    if isinstance(dtype, pd.IntervalDtype) and isinstance(dtype.subtype, pd.DatetimeTZDtype):
        return {"kind": "intervals", "closed": dtype.closed, "of": _plan_for(dtype.subtype, name)}
    if isinstance(dtype, pd.SparseDtype):
        return {"kind": "sparse", "dtype": str(dtype.subtype), "fill": dtype.fill_value}
    if text := _name_of(dtype):
        return {"kind": "named", "dtype": text}
    raise parquet.refused(name, f"its dtype {dtype} cannot be rebuilt from its name", "Use astype on it, or drop it")


@lru_cache(maxsize=256)
def _name_of(dtype: Any) -> str | None:
    with suppress(TypeError):
        return str(dtype) if _dtype_named(str(dtype)) == dtype else None
    return None


def _dtype_of(plan: Plan) -> Any:
    pd = pandas()
    if plan["kind"] == "sparse":
        return pd.SparseDtype(plan["dtype"], plan["fill"])
    if plan["kind"] == "text":
        try:
            return (
                pd.StringDtype(plan["storage"], numpy_for_pandas().nan)
                if plan["nan"]
                else pd.StringDtype(plan["storage"])
            )
        except TypeError:
            # A newer pandas wrote this. Before 2.3, its default text is an object column.
            return numpy_for_pandas().dtype(object)
    return _dtype_named(plan["dtype"])


def from_arrow(array: Any, plan: Plan) -> Any:
    """Return an array, or a Series with a default index where pandas would guess an array's dtype anew."""
    pd, kind = pandas(), plan["kind"]
    if kind == "categories":
        categories = unpack_small(plan["categories"])
        dtype = pd.CategoricalDtype(categories, plan["ordered"])
        return pd.Categorical.from_codes(codes_of(array, categories, plan), dtype=dtype, validate=False)
    if kind == "objects":
        objects = _restore_objects(array, plan)
        return objects.astype(_dtype_of(plan["then"])) if "then" in plan else objects
    if kind == "zoned":
        return to_moments(array, plan["sample"].tzinfo).array
    if kind == "intervals":
        array = parquet.in_one_piece(array)
        ends = (from_arrow(end, plan["of"]) for end in getattr(array, "storage", array).flatten())
        return pd.arrays.IntervalArray.from_arrays(*ends, closed=plan["closed"])
    dtype = pd.ArrowDtype(array.type) if kind == "arrow" else _dtype_of(plan)
    if isinstance(dtype, pd.Float32Dtype | pd.Float64Dtype):
        # pandas would take each NaN for a null.
        return pd.arrays.FloatingArray(_writable(array.fill_null(0)), _writable(array.is_null()))
    values = dtype.__from_arrow__(array) if hasattr(dtype, "__from_arrow__") else _writable(array)
    return values if values.dtype == dtype else pd.Series(values, dtype=dtype, copy=False)


def _writable(array: Any) -> Any:
    values = array.to_numpy(zero_copy_only=False)
    return values if values.flags.writeable else values.copy()


def _categories(categorical: Any, name: str, seen: Seen) -> Stored:
    array, plan, cells = coded(categorical.codes, categorical.categories, name, seen, categorical.ordered)
    return Stored(array, plan | {"kind": "categories", "ordered": bool(categorical.ordered)}, cells)


def coded(codes: Any, entries: Any, name: str, seen: Seen, ordered: bool | None = None) -> Stored:
    """Convert a categorical or, with no ``ordered``, a level of a MultiIndex. The file has values, not codes."""
    # Each slice of a MultiIndex has new levels, around the same data.
    pa, data = parquet.pyarrow(), getattr(entries, "_data", entries)
    if name not in seen or seen[name][0] is not data:
        known, _, cells = to_arrow(entries.array, name)
        seen[name] = data, Stored(parquet.in_one_piece(known), {"categories": pack_small(entries, name)}, cells)
    (known, plan, cells), indices = seen[name][1], pa.array(codes, mask=codes < 0)
    # Looking a few values up among many entries would take longer than noting their codes.
    if len(entries) > _ENTRIES_PER_CODE * len(codes) or not _can_look_up(entries, known):
        plan = plan | {"codes": codes.astype("<i4").tobytes()}
    if ordered is not None and parquet_types.is_text(known.type) and not known.null_count:
        return Stored(pa.DictionaryArray.from_arrays(indices, known, ordered=bool(ordered)), plan)
    return Stored(known.take(indices), plan, cells)


def _can_look_up(entries: Any, known: Any) -> bool:
    """Tell whether each stored value leads to its own entry. One JSON text may stand for a date and for a string."""
    if known.null_count or known.type == parquet.pyarrow().json_():
        return False
    return isinstance(entries, pandas().IntervalIndex) or not getattr(known, "storage", known).type.num_fields


def codes_of(array: Any, entries: Any, plan: Plan) -> Any:
    """Undo ``coded``."""
    pa, numpy = parquet.pyarrow(), numpy_for_pandas()
    if "codes" in plan:
        return numpy.frombuffer(plan["codes"], "<i4").copy()
    known = parquet.in_one_piece(to_arrow(entries.array, "").array)
    if getattr(known, "storage", known).type.num_fields:
        # These are intervals. Arrow looks up no structs, and pandas no intervals that overlap.
        codes, found = numpy.full(len(array), -1), from_arrow(array.drop_null(), plan["categories"]["plan"])
        index = entries.astype(object) if getattr(entries, "is_overlapping", True) else entries
        codes[_writable(array.is_valid())] = index.get_indexer(pandas().Index(found, dtype=index.dtype))
        return codes
    places = pa.chunked_array([parquet_types.places_among(known, chunk) for chunk in array.chunks], pa.int32())
    return places.fill_null(-1).to_numpy()


def _objects(values: Any, name: str) -> Stored:
    cell_list, cells = values.tolist(), Cells(name)
    types = columns.types_of(cell_list)
    nulls: list[int] = []
    if types & {type(null) for null in _nulls()[1:]}:
        missing, nulls = _find_nulls(values)
        if any(nulls):
            cell_list = numpy_for_pandas().where(missing, None, values).tolist()
            types = columns.types_of(cell_list)
    with collector_paused():
        array, plan = cells.convert_all(cell_list, types)
    return Stored(
        array, {"kind": "objects", "cells": plan, "nulls": nulls[:1] if len(set(nulls)) == 1 else nulls}, cells
    )


def _find_nulls(values: Any) -> tuple[Any, list[int]]:
    """Return a mask of the cells that are one of ``_nulls``, and which one each of them is."""
    places = {type(null): place for place, null in enumerate(_nulls())}
    missing = pandas().isna(values)
    found = [places.get(type(null)) for null in values[missing]]
    # pandas also counts a NaN of another type, such as a Decimal's. That stays a value.
    missing[missing] = [place is not None for place in found]
    return missing, columns.without_none(found)


def _restore_objects(array: Any, plan: Plan) -> Any:
    numpy = numpy_for_pandas()
    if parquet_types.is_text(array.type) and not plan["cells"]:
        values = array.to_numpy(zero_copy_only=False)
    else:
        with collector_paused():
            found = restore(array, plan["cells"])
        if "dtype" in plan:
            # Format version 1 noted cells that are arrays here.
            found = [None if cell is None else numpy.array(cell, plan["dtype"]) for cell in found]
        values = numpy.fromiter(found, object, len(found))
    if any(plan["nulls"]):
        values[array.is_null().to_numpy(zero_copy_only=False)] = numpy.array(_nulls(), object)[plan["nulls"]]
    return pandas().Series(values, dtype=object, copy=False)


def pack_small(index: Any, name: str) -> Plan:
    """Return a flat Index of labels or categories as a value for the file's footer."""
    pa = parquet.pyarrow()
    if index.dtype == object:
        return {"plan": {"kind": "objects"}, "values": index.tolist()}
    if isinstance(index.dtype, pandas().StringDtype) and not index.hasnans:
        return {"plan": _plan_for(index.dtype, name), "values": index.tolist()}
    array, plan, _ = to_arrow(index.array, name)
    table, sink = pa.table([array], names=["values"]), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return {"plan": plan, "arrow": sink.getvalue().to_pybytes()}


def unpack_small(packed: Plan) -> Any:
    if "unpacked" in packed:
        return packed["unpacked"]
    if "arrow" in packed:
        return to_index(from_arrow(parquet.pyarrow().ipc.open_stream(packed["arrow"]).read_all()[0], packed["plan"]))
    values = numpy_for_pandas().fromiter(packed["values"], object, len(packed["values"]))
    return pandas().Index(values, dtype=_dtype_of(packed["plan"]) if packed["plan"]["kind"] == "text" else object)


def to_index(values: Any) -> Any:
    return pandas().Index(values, dtype=values.dtype, tupleize_cols=False)
