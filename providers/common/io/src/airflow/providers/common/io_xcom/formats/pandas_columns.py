"""One pandas column to an Arrow array and back, with its dtype and its kind of null."""

from __future__ import annotations

from datetime import datetime
from functools import cache
from typing import Any

from airflow.providers.common.io_xcom.errors import UnstorableValueError
from airflow.providers.common.io_xcom.exact import columns
from airflow.providers.common.io_xcom.exact.collector import collector_paused
from airflow.providers.common.io_xcom.formats import arrow_types, cells, parquet
from airflow.providers.common.io_xcom.formats.base import library
from airflow.providers.common.io_xcom.formats.cells_restoring import restore, to_python

Plan = dict[str, Any]


def _pandas() -> Any:
    return library("pandas", "pandas")


def _nulls() -> list[Any]:
    pd = _pandas()
    return [None, library("numpy", "pandas").nan, pd.NA, pd.NaT]


def to_arrow(column: Any, name: str) -> tuple[Any, Plan]:
    """Convert a Series or a flat Index."""
    pd, pa, dtype = _pandas(), parquet.pyarrow(), column.dtype
    try:
        if isinstance(dtype, pd.CategoricalDtype):
            return _categories(column, name)
        if dtype == object:  # noqa: E721
            return _objects(column, name)
        # Arrow takes longer to unwrap a Series than to convert a short one.
        array = pa.array(column.values if _is_numpy(dtype) else column, from_pandas=True)
    except (pa.ArrowException, TypeError, OverflowError) as error:
        if isinstance(error, UnstorableValueError):
            raise
        raise parquet.refused(name, error) from error
    return array, _plan_for(dtype, name)


def _is_numpy(dtype: Any) -> bool:
    return isinstance(dtype, library("numpy", "pandas").dtype)


@cache
def _dtype_named(name: str) -> Any:
    return _pandas().api.types.pandas_dtype(name)


def _plan_for(dtype: Any, name: str) -> Plan:
    pd = _pandas()
    if isinstance(dtype, pd.ArrowDtype):
        return {"kind": "arrow"}
    if isinstance(dtype, pd.StringDtype):
        return {"kind": "text", "storage": dtype.storage, "nan": dtype.na_value is not pd.NA}
    if isinstance(dtype, pd.DatetimeTZDtype):
        # A datetime carries any zone that we can store.
        return {"kind": "zoned", "sample": datetime(2000, 1, 1, tzinfo=dtype.tz)}
    try:
        if _dtype_named(text := str(dtype)) == dtype:
            return {"kind": "named", "dtype": text}
    except TypeError:
        pass
    raise parquet.refused(name, f"its dtype {dtype} cannot be rebuilt from its name")


def from_arrow(array: Any, plan: Plan) -> Any:
    """Return an array, or a Series with a default index where pandas would guess an array's dtype anew."""
    pd, kind = _pandas(), plan["kind"]
    if kind == "categories":
        return _restore_categories(array, plan)
    if kind == "objects":
        return _restore_objects(array, plan)
    if kind == "zoned":
        moments = _writable(array.cast(parquet.pyarrow().timestamp(array.type.unit)))
        return pd.Series(moments, copy=False).dt.tz_localize("UTC").dt.tz_convert(plan["sample"].tzinfo)
    if kind == "arrow":
        dtype = pd.ArrowDtype(array.type)
    elif kind == "text":
        dtype = pd.StringDtype(plan["storage"], *_nulls()[1:2] if plan["nan"] else ())
    else:
        dtype = _dtype_named(plan["dtype"])
    if isinstance(dtype, pd.Float32Dtype | pd.Float64Dtype):
        # pandas would take each NaN for a null.
        return pd.arrays.FloatingArray(_writable(array.fill_null(0)), _writable(array.is_null()))
    values = dtype.__from_arrow__(array) if hasattr(dtype, "__from_arrow__") else _writable(array)
    return values if values.dtype == dtype else pd.Series(values, dtype=dtype, copy=False)


def _writable(array: Any) -> Any:
    values = array.to_numpy(zero_copy_only=False)
    return values if values.flags.writeable else values.copy()


def _categories(column: Any, name: str) -> tuple[Any, Plan]:
    pa, categorical = parquet.pyarrow(), column.array
    dictionary, _ = to_arrow(categorical.categories, name)
    dictionary = dictionary.combine_chunks() if isinstance(dictionary, pa.ChunkedArray) else dictionary
    codes = pa.array(categorical.codes, mask=categorical.codes < 0)
    plan = {"kind": "categories", "ordered": bool(categorical.ordered)}
    if pa.types.is_string(dictionary.type) or pa.types.is_large_string(dictionary.type):
        array = pa.DictionaryArray.from_arrays(codes, dictionary, ordered=plan["ordered"])
    else:
        array = dictionary.take(codes)
    return array, plan | {"categories": pack_small(categorical.categories, name)}


def _restore_categories(array: Any, plan: Plan) -> Any:
    pd, pa, compute = _pandas(), parquet.pyarrow(), library("pyarrow.compute", "pandas")
    categories = unpack_small(plan["categories"])
    known, _ = to_arrow(pd.Series(categories, copy=False), "")

    def codes_of(chunk: Any) -> Any:
        if pa.types.is_dictionary(chunk.type):
            return codes_of(chunk.dictionary).take(chunk.indices)
        if pa.types.is_null(chunk.type):
            return pa.nulls(len(chunk), pa.int32())
        if isinstance(chunk, pa.ExtensionArray) or chunk.type.num_fields:
            values = from_arrow(pa.chunked_array([chunk]), plan["categories"]["plan"])
            return pa.array(pd.Index(categories).get_indexer(values), pa.int32())
        return compute.index_in(chunk, known.cast(chunk.type))

    codes = pa.chunked_array(map(codes_of, array.chunks), pa.int32()).fill_null(-1).to_numpy()
    dtype = pd.CategoricalDtype(pd.Index(categories, dtype=categories.dtype), plan["ordered"])
    return pd.Categorical.from_codes(codes, dtype=dtype, validate=False)


def _objects(column: Any, name: str) -> tuple[Any, Plan]:
    numpy = library("numpy", "pandas")
    values = column.to_numpy(dtype=object)
    cell_list, nulls = values.tolist(), []
    kinds = {type(null): position for position, null in enumerate(_nulls())}
    if kinds.keys() & (types := columns.types_of(cell_list)):
        missing = _pandas().isna(values)
        nulls = [kinds.get(type(null), -1) for null in values[missing]]
        if -1 in nulls:
            raise parquet.refused(name, f"it has {values[missing][nulls.index(-1)]!r} as a null")
        if any(nulls):
            cell_list = numpy.where(missing, None, values).tolist()
            types = columns.types_of(cell_list)
    plan: Plan = {"nulls": nulls[:1] if len(set(nulls)) == 1 else nulls}
    if numpy.ndarray in types:
        present = columns.without_none(cell_list)
        if len({(type(cell), getattr(cell, "dtype", None), numpy.ndim(cell)) for cell in present}) > 1:
            raise parquet.refused(name, "its arrays differ in dtype or dimensions")
        cell_list = [None if cell is None else cell.tolist() for cell in cell_list]
        types = columns.types_of(cell_list)
        plan["dtype"] = present[0].dtype.str
    learned = cells.Cells(name, depth=1)
    with collector_paused():
        plan |= {"kind": "objects", "cells": learned.note(cell_list, types)}
    return learned.to_arrow(cell_list), plan


def _restore_objects(array: Any, plan: Plan) -> Any:
    numpy = library("numpy", "pandas")
    with collector_paused():
        # Arrow makes these faster, and they need no mending.
        is_simple = arrow_types.shape_of(array.type) in ("string", "date")
        found = _simple_objects(array) if is_simple else restore(to_python(array), plan["cells"])
    if "dtype" in plan:
        found = [None if cell is None else numpy.array(cell, plan["dtype"]) for cell in found]
    values = found if is_simple else numpy.fromiter(found, object, len(found))
    if any(plan["nulls"]):
        values[array.is_null().to_numpy(zero_copy_only=False)] = numpy.array(_nulls(), object)[plan["nulls"]]
    return _pandas().Series(values, dtype=object, copy=False)


def _simple_objects(array: Any) -> Any:
    if parquet.pyarrow().types.is_date(array.type):
        return array.to_pandas(date_as_object=True).to_numpy(copy=True)
    return array.to_numpy(zero_copy_only=False)


def pack_small(index: Any, name: str) -> Plan:
    """Return labels or categories as a value for the file's metadata."""
    pa = parquet.pyarrow()
    if index.dtype == object:
        return {"plan": {"kind": "objects"}, "values": index.tolist()}
    array, plan = to_arrow(index, name)
    if plan["kind"] == "text" and not array.null_count:
        return {"plan": plan, "values": index.tolist()}
    table, sink = pa.table([array], names=["values"]), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return {"plan": plan, "arrow": sink.getvalue().to_pybytes()}


def unpack_small(packed: Plan) -> Any:
    pa = parquet.pyarrow()
    if "arrow" in packed:
        return from_arrow(pa.ipc.open_stream(packed["arrow"]).read_all()[0], packed["plan"])
    if packed["plan"]["kind"] == "text":
        return from_arrow(pa.chunked_array([packed["values"]], pa.large_string()), packed["plan"])
    return _pandas().Series(packed["values"], dtype=object)
