"""The result of any DB-API cursor as record batches. There is always one, and their types may differ."""

from __future__ import annotations

import json
import re
import warnings
from collections.abc import Generator, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc

from airflow.providers.common.io_xcom.tables.arrow.nesting import TEXT
from airflow.providers.common.io_xcom.tables.arrow.parsing import from_text
from airflow.providers.common.io_xcom.tables.arrow.spelling import as_text, each
from airflow.providers.common.io_xcom.tables.databases import postgres_out, postgres_types
from airflow.providers.common.io_xcom.tables.databases.widening import decimals

_BATCH_ROWS = 16_384
_FIRST_ROWS = 1024
_BATCH_BYTES = 2 * 2**20
_TYPES = {
    type(None): pa.null(),
    bool: pa.bool_(),
    int: pa.int64(),
    float: pa.float64(),
    str: TEXT,
    **dict.fromkeys((bytes, bytearray, memoryview), pa.binary()),
    date: pa.date32(),
    timedelta: pa.duration("us"),
}
_QUOTED = re.compile(r"\"(?:[^\"]|\"\")*\"|'(?:[^']|'')*'")
# DuckDB's Arrow output changes these, and once a statement has run it is too late to ask for another.
_CHANGED_BY_DUCKDB = re.compile(r"(?:^|[( ])(UHUGEINT|TIME WITH TIME ZONE|BIT|BIGNUM|VARIANT)(?=$|[\[,)])")
_UNTYPED_BY_DUCKDB = {"UUID": pa.uuid(), "JSON": pa.json_()}


def batches_from(cursor: Any) -> Generator[Any]:
    if postgres_out.is_postgres(getattr(cursor, "connection", None)) and (batches := postgres_out.executed(cursor)):
        return batches
    if driver_of(cursor) == "duckdb":
        return _from_duckdb(cursor)
    if hasattr(cursor, "fetch_record_batch"):
        return _from_reader(cursor.fetch_record_batch())
    return _from_rows(cursor)


def driver_of(cursor_or_connection: Any) -> str:
    return type(cursor_or_connection).__module__.partition(".")[0].lstrip("_")


def _from_reader(reader: Any) -> Generator[Any]:
    yield next(reader, pa.record_batch([pa.nulls(0, kind) for kind in reader.schema.types], reader.schema.names))
    yield from reader


def _from_duckdb(cursor: Any) -> Generator[Any]:
    names, kinds = zip(*((column[0], str(column[1])) for column in cursor.description), strict=True)
    for name, kind in zip(names, kinds, strict=True):
        if changed := _CHANGED_BY_DUCKDB.search(_QUOTED.sub("", kind)):
            raise TypeError(
                f"The column {name!r} has the type {changed[1]}, whose values a DuckDB cursor does not give exactly."
                " Cast it to VARCHAR in the query."
            )
    with warnings.catch_warnings():
        # It advises another API, which a handler cannot choose.
        warnings.simplefilter("ignore", UserWarning)
        reader = (getattr(cursor, "to_arrow_reader", None) or cursor.fetch_record_batch)(_BATCH_ROWS)
    for batch in _from_reader(reader):
        yield pa.record_batch(list(map(_duckdb_column, batch.columns, kinds)), list(names))


def _duckdb_column(array: Any, kind: str) -> Any:
    if kind in _UNTYPED_BY_DUCKDB and array.type == TEXT:
        return from_text(array, _UNTYPED_BY_DUCKDB[kind])
    if kind == "HUGEINT" and any(len(str(abs(int(end or 0)))) > 38 for end in pc.min_max(array).as_py().values()):
        return as_text(array)
    if kind == "INTERVAL":
        return _intervals(array)
    if pa.types.is_date32(array.type) or pa.types.is_timestamp(array.type):
        # Infinity arrives as the largest count, which is a date to any other reader.
        counts = array.view(pa.int32() if kind == "DATE" else pa.int64())
        is_infinite = pc.equal(pc.abs(counts), 2 ** (counts.type.bit_width - 1) - 1)
        if pc.any(is_infinite).as_py():
            words = pc.if_else(pc.less(counts, 0), "-infinity", "infinity")
            return pc.if_else(is_infinite, words, as_text(pc.if_else(is_infinite, None, array)))
    return array


def _intervals(array: Any) -> Any:
    """Spell them as PostgreSQL does, where the same ones are durations."""

    def text(cell: Any) -> str:
        seconds, microseconds = divmod(abs(cell.nanoseconds) // 1000, 10**6)
        clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{microseconds:06}"
        clock = "-" * (cell.nanoseconds < 0) + clock.rstrip("0").rstrip(".")
        parts = [f"{n} {unit}{'s' * (n != 1)}" for n, unit in ((cell.months, "mon"), (cell.days, "day")) if n]
        return " ".join(parts + [clock] * bool(cell.nanoseconds or not parts))

    texts = each(array, text)
    with suppress(ValueError):
        return postgres_types.intervals(texts)
    return texts


def _from_rows(cursor: Any) -> Generator[Any]:
    names = [column[0] for column in cursor.description]
    # Some drivers name a column's Python class. The others tell a type only by a value.
    declared = (_TYPES.get(column[1]) if isinstance(column[1], type) else None for column in cursor.description)
    empty, count = pa.record_batch([pa.nulls(0, kind) for kind in declared], names), _FIRST_ROWS
    if not (rows := cursor.fetchmany(count)):
        yield empty
    while rows:
        cells = [row.values() for row in rows] if isinstance(rows[0], Mapping) else rows
        batch = pa.record_batch(list(map(_column, zip(*cells, strict=True))), names)
        yield batch
        rows = cursor.fetchmany(max(1, min(_BATCH_ROWS, len(rows) * _BATCH_BYTES // max(batch.nbytes, 1))))


def _column(cells: Sequence[Any]) -> Any:
    with suppress(ValueError, OverflowError):
        if (typed := _typed(cells, set(map(type, cells)) - {type(None)})) is not None:
            return typed
    return pa.array(list(map(_text, cells)), TEXT)


def _typed(cells: Sequence[Any], classes: set[type]) -> Any:
    if len(kinds := {_TYPES.get(cls) for cls in classes or [type(None)]}) == 1 and None not in kinds:
        with suppress(OverflowError):
            return pa.array(cells, kinds.pop())
    if classes == {int, float}:
        return pa.array(cells, pa.float64())
    if classes <= {int, Decimal}:
        return decimals(pa.array(list(map(_text, cells)), TEXT))
    if classes == {UUID}:
        return from_text(pa.array(list(map(_text, cells)), TEXT), pa.uuid())
    if classes <= {dict, list}:
        return from_text(pa.array(list(map(_text, cells)), TEXT), pa.json_())
    if classes not in ({datetime}, {time}):
        return None
    are_naive = {cell.utcoffset() is None for cell in cells if cell is not None}
    if classes == {time}:
        return pa.array(cells, pa.time64("us")) if are_naive == {True} else None
    return pa.array(cells, pa.timestamp("us", None if True in are_naive else "UTC")) if len(are_naive) == 1 else None


def _text(cell: Any) -> str | None:
    if cell is None:
        return None
    if isinstance(cell, bytes | bytearray | memoryview):
        return "\\x" + cell.hex()
    if isinstance(cell, dict | list):
        return json.dumps(cell, ensure_ascii=False, default=_text)
    if str(cell) == object.__repr__(cell):
        raise TypeError(f"The cursor gave a {type(cell).__name__}, which has no text. Cast its column in the query.")
    return format(cell, "f") if isinstance(cell, Decimal) else str(cell)
