"""The items of a JSON array as an Arrow array. What JSON holds as text, such as a date, is still text."""

from __future__ import annotations

from contextlib import suppress
from decimal import Decimal
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.json

from airflow.providers.common.io_xcom.exact import shapes
from airflow.providers.common.io_xcom.exact.shapes import Shape
from airflow.providers.common.io_xcom.tables.arrow import nesting
from airflow.providers.common.io_xcom.tables.arrow.types import arrow_type

_NULL = msgspec.Raw(b"null")
# Arrow's parser keeps no value as JSON, and lets 39 digits overflow.
_BEYOND_ARROW = {shapes.MIXED, "int128"}


def parse(array_text: bytes, shape: Shape) -> Any:
    """Where Arrow's parser cannot read a level, split it into columns, and offer it each of those."""
    if _BEYOND_ARROW.isdisjoint(shapes.scalars_in(shape)):
        with suppress(pa.ArrowInvalid):
            return _by_arrow(array_text, shape)
    if isinstance(shape, dict):
        return _structs(array_text, shape)
    if isinstance(shape, list):
        lists = msgspec.json.decode(array_text, type=list[list[msgspec.Raw] | None])
        items = parse(_array_of([item for found in lists if found for item in found]), shape[0])
        lengths = pa.array([len(found or ()) for found in lists], pa.int32())
        return nesting.from_lengths(lengths, items, pa.array([found is None for found in lists], pa.bool_()))
    return pa.array(_cells(array_text, shape), _literal_type(shape))


def _by_arrow(array_text: bytes, shape: Shape) -> Any:
    """The parser takes objects one after another, so give it the array as one field of one."""
    document = b'{"items":%b}' % array_text
    schema = pa.schema({"items": pa.list_(_literal_type(shape))})
    table = pyarrow.json.read_json(
        pa.BufferReader(document),
        pyarrow.json.ReadOptions(use_threads=False, block_size=len(document) + 1),
        pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
    )
    return table.column(0).chunk(0).flatten()


def _structs(array_text: bytes, shape: dict[str, Shape]) -> Any:
    rows = msgspec.json.decode(array_text, type=list[dict[str, msgspec.Raw] | None])
    present = [row or {} for row in rows]
    fields = {name: parse(_array_of([row.get(name, _NULL) for row in present]), shape[name]) for name in shape}
    return nesting.with_fields(fields, pa.array([row is None for row in rows], pa.bool_()))


def _cells(array_text: bytes, shape: Shape) -> list[Any]:
    if shape == shapes.MIXED:
        literals = msgspec.json.decode(array_text, type=list[msgspec.Raw])
        return [None if literal == _NULL else bytes(literal) for literal in literals]
    if pa.types.is_decimal(arrow_type(shape)):
        return msgspec.json.decode(array_text, type=list[Decimal | None])
    cells: list[Any] = msgspec.json.decode(array_text)
    return [float(cell) if type(cell) is str else cell for cell in cells] if shape == shapes.DOUBLE else cells


def _array_of(literals: list[Any]) -> bytes:
    return msgspec.json.encode(literals)


def _literal_type(shape: Shape) -> Any:
    if isinstance(shape, dict):
        return pa.struct([(name, _literal_type(field)) for name, field in shape.items()])
    if isinstance(shape, list):
        return pa.list_(_literal_type(shape[0]))
    kind = arrow_type(shape)
    return (
        kind if kind in (pa.null(), pa.bool_(), pa.int64(), pa.float64()) or pa.types.is_decimal(kind) else pa.string()
    )
