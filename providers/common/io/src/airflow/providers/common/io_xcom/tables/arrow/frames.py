"""The table view as one frame."""

from __future__ import annotations

from typing import Any

import pyarrow as pa

from airflow.providers.common.io_xcom.exact import shapes
from airflow.providers.common.io_xcom.exact.shapes import Shape
from airflow.providers.common.io_xcom.formats.base import library
from airflow.providers.common.io_xcom.storage.overlap import overlapped
from airflow.providers.common.io_xcom.tables.arrow.batches import batches_of, jobs_of, schema_of
from airflow.providers.common.io_xcom.tables.arrow.columns import conformed
from airflow.providers.common.io_xcom.tables.arrow.types import arrow_type
from airflow.providers.common.io_xcom.tables.frame_kinds import frame_kind
from airflow.providers.common.io_xcom.tables.view import View


def frame_of(view: View, kind: str) -> Any:
    """Return a frame of the kind ``"arrow"``, ``"pandas"`` or ``"polars"``."""
    if (kind := frame_kind(kind)) == "arrow":
        return _table(view)
    module, table = library(kind, kind), _table(view)
    for position, (name, shape) in enumerate(view.columns.items()):
        if (plain := _with_text(shape)) != shape:
            chunks = [conformed(chunk, plain) for chunk in table.column(position).chunks]
            table = table.set_column(position, name, pa.chunked_array(chunks, arrow_type(plain)))
    if kind == "pandas":
        # NumPy's types would turn integers beside a null into floats, and a null into NaN.
        return table.to_pandas(types_mapper=module.ArrowDtype)
    for field in table.schema:
        if "decimal256" in str(field.type):
            raise TypeError(f"{view.owner} has over 38 digits in column {field.name!r}, and Polars has no such type.")
    return module.from_arrow(table, rechunk=False)


def _table(view: View) -> Any:
    schema = schema_of(view)
    if sum(piece.source is not None for piece in view.pieces) < 2:
        return pa.Table.from_batches(batches_of(view), schema)
    by_piece = overlapped(lambda piece: [job() for job in jobs_of(view, piece)], view.pieces)
    return pa.Table.from_batches([batch for batches in by_piece for batch in batches], schema)


def _with_text(shape: Shape) -> Shape:
    """pandas and Polars can do little with Arrow's types for UUIDs and JSON."""
    if isinstance(shape, str):
        return shapes.STRING if shape in ("uuid", shapes.MIXED) else shape
    return shapes.with_inner(shape, _with_text)
