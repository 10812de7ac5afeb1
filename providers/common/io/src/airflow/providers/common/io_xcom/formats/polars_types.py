"""The shapes of Polars' columns, from their types and their values."""

from __future__ import annotations

from typing import Any

from airflow.providers.common.io_xcom.exact import shapes
from airflow.providers.common.io_xcom.exact.shapes import Shape
from airflow.providers.common.io_xcom.formats import arrow_types

_SHAPES = {
    **dict.fromkeys(("Float16", "Float32", "Float64"), shapes.DOUBLE),
    **dict.fromkeys(("Categorical", "Enum"), shapes.STRING),
    "Time": "time[ns]",
    "Int128": shapes.INT128_BYTES,
}


def columns_of(frame: Any) -> dict[str, Shape]:
    """Describe a frame. ``shapes.merge_rows`` combines the batches of one file."""
    return {series.name: _shape_of_column(series) for series in frame.get_columns()}


def _shape_of_column(series: Any) -> Shape:
    shape = _shape_of_values(series)
    is_valueless = shape != shapes.NULL and series.null_count() == len(series)
    return shapes.Valueless(shapes.declared(shape)) if is_valueless else shape


def _shape_of_values(series: Any) -> Shape:
    dtype = series.dtype
    kind = dtype.base_type().__name__
    if kind == "Extension":
        return _shape_of_values(series.ext.storage())
    if kind == "Struct":
        return columns_of(series.struct.unnest())
    if kind in ("List", "Array"):
        return [_shape_of_column(series.explode())]
    if kind == "Map":
        return shapes.Map(_shape_of_values(series.to_physical().explode()))
    shape = _scalar(kind, dtype)
    if series.null_count() == len(series):
        return shape
    if arrow_types.depends_on_range(shape):
        return arrow_types.for_range(shape, series.min(), series.max())
    if shape.endswith("[ns]") and (series.to_physical() % 1000 != 0).any():
        return shapes.in_nanoseconds(shape)
    return shape


def _scalar(kind: str, dtype: Any) -> str:
    if kind == "Datetime":
        return arrow_types.timestamp(dtype.time_unit, dtype.time_zone)
    if kind == "Duration":
        return f"duration[{dtype.time_unit}]"
    if kind == "Decimal":
        return shapes.decimal((dtype.precision or shapes.MAX_DECIMAL_DIGITS) - dtype.scale, dtype.scale)
    return _SHAPES.get(kind) or arrow_types.shape_named(kind.lower())
