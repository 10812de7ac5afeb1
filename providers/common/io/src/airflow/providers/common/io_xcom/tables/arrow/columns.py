"""The Arrow type of each shape, and any file's column as that type."""

from __future__ import annotations

import re
from base64 import b64decode
from datetime import date, timedelta
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from airflow.providers.common.io_xcom.exact import shapes
from airflow.providers.common.io_xcom.exact.shapes import Shape
from airflow.providers.common.io_xcom.tables.arrow import json_cells, nesting
from airflow.providers.common.io_xcom.tables.arrow.nesting import TEXT
from airflow.providers.common.io_xcom.tables.arrow.parsing import from_text
from airflow.providers.common.io_xcom.tables.arrow.spelling import as_json, as_text, each
from airflow.providers.common.io_xcom.tables.arrow.types import arrow_type


def from_json(array_text: bytes, shape: Shape) -> Any:
    """Return the items of a JSON array that our encoder wrote."""
    return conformed(json_cells.parse(array_text, shape), shape)


def conformed(array: Any, shape: Shape, held: Shape | None = None) -> Any:
    """Give cells the type of ``shape``. ``held`` is how a Parquet file holds them."""
    kind = arrow_type(shape)
    if array.null_count == len(array) or (held is not None and shapes.has_no_values(held)):
        return pa.nulls(len(array), kind)
    array = nesting.decoded(array)
    if isinstance(held, shapes.JsonText):
        return from_json(f"[{','.join(cell or 'null' for cell in array.to_pylist())}]".encode(), shape)
    if shape == shapes.MIXED and held not in (None, shapes.MIXED):
        return from_text(as_json(conformed(array, shapes.declared(shapes.seen(held)), held)), kind)
    if array.type == kind:
        return array
    return _scalars(array, kind, held) if isinstance(shape, str) else _nested(array, shape, held)


def _nested(array: Any, shape: Any, held: Any) -> Any:
    if isinstance(shape, dict):
        # Parquet holds a struct with no fields as JSON.
        found, absent = {} if held == {} else nesting.fields_of(array), pa.nulls(len(array))
        fields = {name: conformed(found.get(name, absent), shape[name], held and held.get(name)) for name in shape}
        return nesting.with_fields(fields, array.is_null())
    items = nesting.items_of(array)
    if isinstance(shape, list):
        return nesting.with_items(array, conformed(items, shape[0], held and held[0]))
    entries = pa.StructArray.from_arrays(items.flatten(), ["key", "value"])
    lists = nesting.with_items(array, conformed(entries, shape.shape, held and held.shape))
    return pa.MapArray.from_arrays(lists.offsets, *lists.values.flatten(), mask=array.is_null())


def _scalars(array: Any, kind: Any, held: Any) -> Any:
    if held in shapes.PERIODS:
        return _period_starts(array, *shapes.PERIODS[held])
    if held == shapes.INT128_BYTES:
        return each(array, lambda cell: int.from_bytes(cell, "little", signed=True), kind)
    if held == shapes.CALENDAR_INTERVAL:
        months, days, nanoseconds = array.flatten()
        if pc.any(pc.not_equal(months, 0)).as_py():
            raise ValueError("A duration holds no months.")
        whole_days = pc.multiply_checked(days.cast(pa.int64()), 86_400).view(pa.duration("s"))
        return pc.add_checked(whole_days.cast(kind), nanoseconds.view(pa.duration("ns")).cast(kind))
    if held in shapes.DURATIONS:
        return array.cast(held).cast(kind)
    if kind == TEXT:
        return as_text(array)
    if array.type != TEXT:
        # Arrow refuses to put an integer type in a decimal with fewer digits, whatever the values.
        is_widened = pa.types.is_integer(array.type) and pa.types.is_decimal(kind)
        return (array.cast(pa.decimal128(20)) if is_widened else array).cast(kind)
    if kind == pa.binary():
        return each(array, b64decode, kind)
    if pa.types.is_duration(kind):
        return each(array, _microseconds, pa.duration("us")).cast(kind)
    return from_text(array, kind)


def _microseconds(literal: str) -> int:
    days, seconds, microseconds = map(int, re.findall(r"-?\d+", literal))
    return (days * 86_400 + seconds) * 10**6 + microseconds


def _period_starts(counts: Any, step: int, unit: str, origin: str) -> Any:
    first, steps = date.fromisoformat(origin), pc.multiply_checked(counts, step)
    if unit == "days":
        return each(steps, lambda days: first + timedelta(days), pa.date32())
    return each(steps, lambda months: date(first.year + months // 12, months % 12 + 1, 1), pa.date32())
