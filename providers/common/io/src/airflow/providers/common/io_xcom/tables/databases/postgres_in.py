"""Loading into PostgreSQL with COPY, from CSV in which only NULL is unquoted and empty."""

from __future__ import annotations

import re
import selectors
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.csv

from airflow.providers.common.io_xcom.tables.arrow import nesting
from airflow.providers.common.io_xcom.tables.arrow.spelling import as_array_literal, as_json, as_text
from airflow.providers.common.io_xcom.tables.databases.postgres_out import is_psycopg2, wait_for
from airflow.providers.common.io_xcom.tables.databases.postgres_types import NUMERIC
from airflow.providers.common.io_xcom.tables.databases.target import PLAIN_NAME, Column, Name, Target
from airflow.providers.common.io_xcom.tables.text import identifier

_TYPES = {
    pa.null(): "text",
    pa.string(): "text",
    pa.binary(): "bytea",
    pa.bool_(): "boolean",
    pa.int64(): "bigint",
    pa.float64(): "double precision",
    pa.date32(): "date",
    pa.uuid(): "uuid",
}
_MAX_NAME_BYTES = 63
_JSON, _ARRAY, _TEXT = "json", "array", "text"
_KINDS = """
    SELECT oid, CASE WHEN typoutput IN ('json_out'::regproc, 'jsonb_out'::regproc) THEN 'json'
        WHEN typcategory = 'A' THEN 'array' WHEN typcategory = 'S' THEN 'text' END
    FROM pg_type WHERE oid = ANY(%s::oid[])
"""


class PostgresTarget(Target):
    def spelled(self, name: Name) -> str:
        is_folded = PLAIN_NAME.fullmatch(name.text) and not name.is_quoted
        return identifier(name.text.encode().lower().decode() if is_folded else name.text)

    def begin(self, *, is_replacing: bool) -> None:
        self.connection.autocommit = False
        as_written = ".".join(identifier(name.text) for name in self.names)
        if self.is_missing() and self._ask("SELECT to_regclass(%s)", as_written)[0][0]:
            self.table = as_written
        # Two loads at once would both create the table, or each delete the old rows and keep the other's.
        if self.is_missing():
            self._ask("SELECT pg_advisory_xact_lock(hashtext(%s))", self.table)
        if is_replacing and not self.is_missing():
            self.cursor.execute(f"LOCK TABLE {self.table} IN SHARE ROW EXCLUSIVE MODE")

    def is_missing(self) -> bool:
        # The function alone could answer from a cache that predates another load's commit.
        return not self._ask("SELECT 1 FROM pg_class WHERE oid = to_regclass(%s)", self.table)

    def create(self, schema: Any) -> None:
        if long := [name for name in schema.names if len(name.encode()) > _MAX_NAME_BYTES]:
            raise ValueError(f"PostgreSQL would cut the column name {long[0]!r} at {_MAX_NAME_BYTES} bytes. Rename it.")
        super().create(schema)

    def type_name(self, kind: Any) -> str:
        types = pa.types
        if types.is_list(kind) and not types.is_nested(kind.value_type):
            return f"{self.type_name(kind.value_type)}[]"
        if types.is_timestamp(kind):
            return "timestamptz" if kind.tz else "timestamp"
        if types.is_time(kind) or types.is_duration(kind):
            return "time" if types.is_time(kind) else "interval"
        return "numeric" if types.is_decimal(kind) else _TYPES.get(kind, "jsonb")

    def columns(self) -> list[Column]:
        found = super().columns()
        kinds = dict(self._ask(_KINDS, [column.kind for column in found]))
        return [column._replace(kind=kinds[column.kind], is_json=kinds[column.kind] == _JSON) for column in found]

    def column(self, described: Any) -> Column:
        is_bounded = (
            described.type_code == NUMERIC and 0 <= (described.scale or 0) <= (described.precision or -1) <= 1000
        )
        return Column(described.name, described.type_code, described.scale if is_bounded else None)

    def insert(self, batches: Iterable[Any], columns: Sequence[Column]) -> None:
        statement = f"COPY {self.into(columns)} FROM STDIN (FORMAT csv, ENCODING 'UTF8')"
        chunks = (_csv(batch, columns) for batch in batches if len(batch))
        if is_psycopg2(self.connection):
            _copy_by_psycopg2(self.cursor, statement, chunks)
            return
        with self.cursor.copy(statement) as copy:
            for chunk in chunks:
                copy.write(chunk)
                # libpq buffers without limit what a slower server has not yet taken.
                while self.connection.pgconn.flush():
                    wait_for(self.connection.pgconn, selectors.EVENT_READ | selectors.EVENT_WRITE)

    def cause(self, error: Any, columns: Sequence[Column]) -> str:
        """The server's message, detail and context all quote cells."""
        found = error.diag
        if (found.sqlstate or "08")[:2] in ("08", "42", "53", "54", "57"):
            # The connection, the statement or the server is at fault, and no row.
            return f"{type(error).__name__}: {found.message_primary or error}"
        line = re.search(r"^COPY .*?, line (\d+)(?:, column (.*?): )?", found.context or "", re.MULTILINE)
        known = {column.name for column in columns}
        column = found.column_name or (line[2] if line and line[2] in known else None)
        places = {"line": line and line[1], "column": column and repr(column), "constraint": found.constraint_name}
        return ", ".join([type(error).__name__, *(f"{word} {place}" for word, place in places.items() if place)])

    def _ask(self, query: str, parameter: Any) -> list[tuple[Any, ...]]:
        self.cursor.execute(query, [parameter])
        return [tuple(row.values() if isinstance(row, dict) else row) for row in self.cursor.fetchall()]


def _csv(batch: Any, columns: Sequence[Column]) -> bytes:
    sink = pa.BufferOutputStream()
    texts = pa.record_batch(list(map(_cells, batch.columns, columns)), batch.schema.names)
    pyarrow.csv.write_csv(texts, sink, pyarrow.csv.WriteOptions(include_header=False, batch_size=8192))
    data: bytes = sink.getvalue().to_pybytes()
    return data


def _cells(array: Any, column: Column) -> Any:
    kind = array.type
    if column.is_json:
        # Text is taken for JSON, as in an INSERT.
        return array if kind == nesting.TEXT else as_json(array)
    if column.kind == _ARRAY and pa.types.is_list(kind):
        return as_array_literal(array)
    if getattr(kind, "unit", "") == "ns" and column.kind != _TEXT:
        raise ValueError(f"Column {column.name!r} has nanoseconds, which PostgreSQL would round. Round them first.")
    return array if pa.types.is_integer(kind) or kind == pa.bool_() else as_text(array)


def _copy_by_psycopg2(cursor: Any, statement: str, chunks: Iterator[bytes]) -> None:
    """psycopg2 reads a file, and would report a failure or a timeout in it as a cancelled query."""
    failures: list[BaseException] = []

    class Chunks:
        def read(self, _size: int) -> bytes:
            try:
                return next(chunks, b"")
            except BaseException as error:
                failures.append(error)
                raise

    try:
        cursor.copy_expert(statement, Chunks())
    except cursor.connection.Error:
        if not failures:
            raise
    if failures:
        raise failures[0]
