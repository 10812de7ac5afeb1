"""Our JSON as Arrow arrays. What JSON holds as text, such as a date, is still text."""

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


def parse_rows(lines: bytes, columns: dict[str, Shape]) -> dict[str, Any]:
    """Return the columns of records that stand one on each line."""
    found = {}
    if simple := {name: shape for name, shape in columns.items() if _suits_arrow(shape)}:
        with suppress(pa.ArrowInvalid):
            found = _by_arrow(lines, simple)
    if rest := {name: shape for name, shape in columns.items() if name not in found}:
        found |= nesting.fields_of(_structs(b"[%b]" % lines.rstrip().replace(b"\n", b","), rest))
    return found


def parse(array_text: bytes, shape: Shape) -> Any:
    """Where Arrow's parser cannot read a level, split it into columns, and offer it each of those."""
    if _suits_arrow(shape):
        with suppress(pa.ArrowInvalid):
            return _by_arrow(b'{"items":%b}' % array_text, {"items": [shape]})["items"].flatten()
    if isinstance(shape, dict):
        return _structs(array_text, shape)
    if isinstance(shape, list):
        lists = msgspec.json.decode(array_text, type=list[list[msgspec.Raw] | None])
        items = parse(_array_of([item for found in lists if found for item in found]), shape[0])
        lengths = pa.array([len(found or ()) for found in lists], pa.int32())
        return nesting.from_lengths(lengths, items, pa.array([found is None for found in lists], pa.bool_()))
    return pa.array(_cells(array_text, shape), _literal_type(shape))


def _suits_arrow(shape: Shape) -> bool:
    """Arrow's parser keeps no value as JSON, and lets 39 digits overflow."""
    return {shapes.MIXED, "int128"}.isdisjoint(shapes.scalars_in(shape))


def _by_arrow(lines: bytes, columns: dict[str, Shape]) -> dict[str, Any]:
    schema = pa.schema(_literal_type(columns))
    table = pyarrow.json.read_json(
        pa.BufferReader(lines),
        pyarrow.json.ReadOptions(use_threads=False, block_size=len(lines) + 1),
        pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
    )
    return {name: nesting.decoded(table[name]) for name in columns}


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
