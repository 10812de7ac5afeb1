"""Arrow's types as column types."""

from __future__ import annotations

from typing import Any

from airflow.providers.common.io_xcom.exact import shapes
from airflow.providers.common.io_xcom.exact.shapes import Shape
from airflow.providers.common.io_xcom.formats.base import library

_SHAPES = {
    "null": shapes.NULL,
    "bool": "boolean",
    "int8": "int16",
    "uint8": "int16",
    "int16": "int16",
    "uint16": "int32",
    "int32": "int32",
    "uint32": "int54",
    "int64": "int64",
    "uint64": "int128",
    "halffloat": shapes.DOUBLE,
    "float": shapes.DOUBLE,
    "double": shapes.DOUBLE,
    "string": shapes.STRING,
    "large_string": shapes.STRING,
    "string_view": shapes.STRING,
    "date32[day]": "date",
    "date64[ms]": "date",
    "time64[us]": "time",
    "extension<arrow.uuid>": "uuid",
}


def shape_of(arrow_type: Any) -> Shape:
    types = library("pyarrow", "pyarrow").types
    if types.is_dictionary(arrow_type):
        return shape_of(arrow_type.value_type)
    if types.is_struct(arrow_type):
        return {field.name: shape_of(field.type) for field in arrow_type}
    if types.is_list(arrow_type) or types.is_large_list(arrow_type) or types.is_fixed_size_list(arrow_type):
        return [shape_of(arrow_type.value_type)]
    if types.is_timestamp(arrow_type):
        return shapes.timestamp(arrow_type.unit, arrow_type.tz)
    if types.is_decimal(arrow_type) and arrow_type.precision <= shapes.MAX_DECIMAL_DIGITS:
        return shapes.decimal(arrow_type.precision - arrow_type.scale, arrow_type.scale)
    return shape_named(str(arrow_type))


def shape_named(arrow_name: str) -> Shape:
    """A type that JSON values never have keeps its Arrow name."""
    return _SHAPES.get(arrow_name, arrow_name.partition("<")[0])


class IntegerRanges:
    """Most 64-bit columns hold small numbers, and only those can share a column with another file's floats."""

    def __init__(self, columns: dict[str, Shape]) -> None:
        self.names = {name for name, shape in columns.items() if shape == "int64"}
        self._seen: list[tuple[str, str]] = []

    def add(self, name: str, lowest: int | None, highest: int | None) -> None:
        self._seen.append((name, shapes.integer(lowest or 0, highest or 0)))

    def shapes(self) -> dict[str, Shape]:
        return dict(sorted(self._seen, key=lambda seen: shapes.INTEGERS[seen[1]]))
