"""Shapes as Arrow's types. A type does not depend on the range of its values, as far as that can be."""

from __future__ import annotations

import re
from typing import Any

import pyarrow as pa

from airflow.providers.common.io_xcom.exact import shapes
from airflow.providers.common.io_xcom.exact.shapes import Shape

_TYPES = {
    shapes.NULL: pa.null(),
    shapes.STRING: pa.string(),
    shapes.BINARY: pa.binary(),
    shapes.DOUBLE: pa.float64(),
    shapes.MIXED: pa.json_(),
    **dict.fromkeys(shapes.INTEGERS, pa.int64()),
    "int128": pa.decimal128(shapes.MAX_DECIMAL_DIGITS),
    "boolean": pa.bool_(),
    "uuid": pa.uuid(),
    "date": pa.date32(),
}
for _suffix, _unit in (("", "us"), ("_ns", "ns")):
    _TYPES[f"time{_suffix}"] = pa.time64(_unit)
    _TYPES[f"timestamp{_suffix}"] = pa.timestamp(_unit)
    _TYPES[f"timestamptz{_suffix}"] = pa.timestamp(_unit, "UTC")
    _TYPES[f"interval{_suffix}"] = pa.duration(_unit)


def arrow_type(shape: Shape) -> Any:
    if isinstance(shape, dict):
        return pa.struct([(name, arrow_type(field)) for name, field in shape.items()])
    if isinstance(shape, list):
        return pa.list_(arrow_type(shape[0]))
    if not isinstance(shape, str):
        return pa.map_(*map(arrow_type, shape.shape.values()))
    if digits := shapes.decimal_digits(shape):
        is_short = sum(digits) <= shapes.WORD_DIGITS
        return pa.decimal128(shapes.WORD_DIGITS if is_short else shapes.MAX_DECIMAL_DIGITS, digits[1])
    if wide := re.fullmatch(r"decimal256\((\d+), (\d+)\)", shape):
        return pa.decimal256(*map(int, wide.groups()))
    if shape not in _TYPES:
        raise TypeError(f"tables have no type like {shape}")
    return _TYPES[shape]
