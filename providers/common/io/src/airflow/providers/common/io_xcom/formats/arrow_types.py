"""The shapes of Arrow's columns, from their types and their values."""

from __future__ import annotations

import json
from decimal import Decimal
from typing import Any

from airflow.providers.common.io_xcom.exact import shapes
from airflow.providers.common.io_xcom.exact.shapes import Shape
from airflow.providers.common.io_xcom.formats.base import arrow_compute, library

_SHAPES = {
    "bool": "boolean",
    "int8": "int16",
    "uint8": "int16",
    "int16": "int16",
    "uint16": "int32",
    "int32": "int32",
    "uint32": "int54",
    "int64": "int64",
    "uint64": "int128",
    **dict.fromkeys(("halffloat", "float", "double"), shapes.DOUBLE),
    **dict.fromkeys(("string", "large_string", "string_view"), shapes.STRING),
    **dict.fromkeys(("binary", "large_binary", "binary_view"), shapes.BINARY),
    **dict.fromkeys(("date32[day]", "date64[ms]"), "date"),
    **dict.fromkeys(("time32[s]", "time32[ms]", "time64[us]"), "time"),
    "time64[ns]": "time[ns]",
}
_EXTENSIONS = {"arrow.uuid": "uuid", "arrow.json": shapes.MIXED, "arrow.bool8": "bool8"}


def columns_of(table: Any) -> dict[str, Shape]:
    """Describe a table or a record batch. ``shapes.merge_rows`` combines those of one file."""
    return {name: _shape_of_column(column) for name, column in zip(table.schema.names, table.columns, strict=True)}


def _shape_of_column(column: Any) -> Shape:
    if column.null_count == len(column):
        return shapes.NULL if str(column.type) == "null" else shapes.Valueless(shape_of(column.type))
    if hasattr(column, "chunks"):
        return shapes.merge_all(map(_shape_of_column, column.chunks))
    shape = shape_of(column.type)
    if isinstance(shape, str):
        return _narrowed(shape, getattr(column, "dictionary", column))
    if hasattr(column, "storage") or hasattr(column, "dictionary"):
        return _shape_of_column(column.storage if hasattr(column, "storage") else column.dictionary)
    if isinstance(shape, dict):
        # Arrow aborts the process if flatten() meets a union.
        present = column.drop_null() if column.null_count else column
        return dict(zip(shape, (_shape_of_column(present.field(n)) for n in range(len(shape))), strict=True))
    if isinstance(shape, list):
        return [_shape_of_column(column.flatten())]
    return shapes.Map({"key": _shape_of_column(column.keys), "value": _shape_of_column(column.items)})


def _narrowed(shape: str, array: Any) -> str:
    array = getattr(array, "storage", array)
    if depends_on_range(shape):
        extremes = arrow_compute().min_max(array)
        return for_range(shape, extremes[0].as_py(), extremes[1].as_py())
    if shape.endswith("[ns]") and shape in shapes.SEEN_AS:
        compute, counts = arrow_compute(), array.view("int64")
        if not compute.multiply(compute.divide(counts, 1000), 1000).equals(counts):
            return shapes.in_nanoseconds(shape)
    return shape


def depends_on_range(shape: str) -> bool:
    """The widest types mostly hold small numbers, and only those can share a column with floats or a finer scale."""
    return shape in ("int64", "int128") or sum(shapes.decimal_digits(shape) or ()) > shapes.WORD_DIGITS


def for_range(shape: str, lowest: Any, highest: Any) -> str:
    if not (digits := shapes.decimal_digits(shape)):
        return shapes.integer(lowest or 0, highest or 0)
    whole_digits = max(Decimal(extreme or 0).adjusted() + 1 for extreme in (lowest, highest))
    # It stays wider than a machine word, so that engines give it the room that it was declared with.
    return shapes.decimal(min(digits[0], max(whole_digits, shapes.WORD_DIGITS + 1 - digits[1], 0)), digits[1])


def shape_of(arrow_type: Any) -> Shape:
    """Return the shape that a type alone tells of. A type that tables lack keeps its Arrow name."""
    pa = library("pyarrow", "pyarrow")
    if isinstance(arrow_type, pa.BaseExtensionType):
        if arrow_type.extension_name == "pandas.period":
            return f"period[{json.loads(arrow_type.__arrow_ext_serialize__())['freq']}]"
        if arrow_type.extension_name == "arrow.opaque":
            return str(arrow_type.type_name)
        return _EXTENSIONS.get(arrow_type.extension_name) or shape_of(arrow_type.storage_type)
    if pa.types.is_dictionary(arrow_type):
        return shape_of(arrow_type.value_type)
    if pa.types.is_struct(arrow_type):
        return {field.name: shape_of(field.type) for field in arrow_type}
    if pa.types.is_map(arrow_type):
        return shapes.Map({"key": shape_of(arrow_type.key_type), "value": shape_of(arrow_type.item_type)})
    if hasattr(arrow_type, "value_field"):
        return [shape_of(arrow_type.value_type)]
    if pa.types.is_timestamp(arrow_type):
        return timestamp(arrow_type.unit, arrow_type.tz)
    if pa.types.is_decimal(arrow_type) and arrow_type.precision <= shapes.MAX_DECIMAL_DIGITS:
        return shapes.decimal(arrow_type.precision - arrow_type.scale, arrow_type.scale)
    return shapes.BINARY if pa.types.is_fixed_size_binary(arrow_type) else shape_named(str(arrow_type))


def timestamp(unit: str, zone: object) -> str:
    return ("timestamptz" if zone else "timestamp") + ("[ns]" if unit == "ns" else "")


def shape_named(arrow_name: str) -> str:
    return _SHAPES.get(arrow_name, arrow_name.partition("<")[0])
