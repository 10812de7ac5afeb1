"""The writer's columns as a Spark schema, so that Spark does not have to infer one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from airflow.providers.common.io_xcom.exact import shapes
from airflow.providers.common.io_xcom.exact.shapes import Shape
from airflow.providers.common.io_xcom.reference import XComId
from airflow.providers.common.io_xcom.tables.view import view_of

# Any other type is read as text, for which Spark keeps the value's JSON.
_NAMES = {
    **dict.fromkeys(("int16", "int32", "int54", "int64"), "BIGINT"),
    "int128": "DECIMAL(38,0)",
    "boolean": "BOOLEAN",
    shapes.BINARY: "BINARY",
    shapes.DOUBLE: "DOUBLE",
    "date": "DATE",
    "timestamp": "TIMESTAMP_NTZ",
    "timestamptz": "TIMESTAMP",
}


def schema_text(xcoms_and_rows: Sequence[tuple[XComId, Any]]) -> str:
    view = view_of(xcoms_and_rows)
    for piece in view.pieces:
        if piece.is_parquet:
            raise ValueError(f"{piece.xcom} is Parquet, which holds its own schema. Read it with none.")
    return _fields(view.columns, " ")


def _fields(struct: dict[str, Shape], separator: str) -> str:
    return ", ".join(f"`{name.replace('`', '``')}`{separator}{_type_name(shape)}" for name, shape in struct.items())


def _type_name(shape: Shape) -> str:
    if isinstance(shape, list):
        return f"ARRAY<{_type_name(shape[0])}>"
    if isinstance(shape, dict):
        return f"STRUCT<{_fields(shape, ': ')}>" if shape else "STRING"
    assert isinstance(shape, str), "only Parquet holds maps"
    return shape.upper() if shapes.decimal_digits(shape) else _NAMES.get(shape, "STRING")
