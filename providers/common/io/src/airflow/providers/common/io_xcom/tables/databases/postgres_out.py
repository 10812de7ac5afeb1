"""PostgreSQL's rows as the text that the server sent. Its drivers would change infinity, months and JSON's numbers."""

from __future__ import annotations

import queue
import selectors
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import repeat
from typing import Any

import pyarrow as pa
import pyarrow.csv

from airflow.providers.common.io_xcom.tables.arrow.nesting import TEXT
from airflow.providers.common.io_xcom.tables.databases.postgres_types import NUMERIC, Typing

_CHUNK_BYTES = 2**20
_BATCH_ROWS = 8192
# Arrow would take a first cell's U+FEFF for a byte order mark, so each chunk has a line to skip.
_FIRST_LINE = b"-\n"
# These change how values are spelled, and not which they are. In a transaction they last until its end.
_OUTPUT_SETTINGS = "SELECT set_config('DateStyle', 'ISO', %(local)s), set_config('extra_float_digits', '3', %(local)s)"
# Booleans, integers, floats, texts and decimals.
_KEPT_BY_PSYCOPG2 = {16, 19, 20, 21, 23, 25, 26, 700, 701, 1042, 1043, NUMERIC}


def is_postgres(connection: Any) -> bool:
    """Redshift speaks the protocol as version 8, and has no COPY to or from a client."""
    drivers = {cls.__module__.partition(".")[0] for cls in type(connection).__mro__}
    return bool(drivers & {"psycopg", "psycopg2"}) and connection.info.server_version >= 90_000


def is_psycopg2(connection: Any) -> bool:
    return not hasattr(connection, "pgconn")


def streamed(cursor: Any, sql: str, parameters: Any) -> Generator[Any] | None:
    """Return the batches of a query, or None for any other statement, which has then not been run."""
    connection = cursor.connection
    cursor.execute(_OUTPUT_SETTINGS, {"local": not connection.autocommit})
    query = _without_ending(_bound(cursor, sql, parameters) if parameters else sql)
    try:
        with _undone(cursor):
            cursor.execute(f"SELECT * FROM (\n{query}\n) AS query LIMIT 0")
            typing = Typing(cursor.description)
    except connection.DatabaseError:
        return None
    return _copied(cursor, f"COPY (\n{query}\n) TO STDOUT (FORMAT csv, ENCODING 'UTF8')", typing)


def executed(cursor: Any) -> Generator[Any] | None:
    """Return the batches of a result that the driver holds, or None if its Python values are exact."""
    if not is_psycopg2(cursor.connection):
        return _from_result(cursor.pgresult, Typing(cursor.description), _encoding(cursor.connection))
    if all(column.type_code in _KEPT_BY_PSYCOPG2 for column in cursor.description):
        return None
    return _run_again(cursor)


def run(cursor: Any, execute: Callable[[], None]) -> Generator[Any] | None:
    """Return the batches of a statement that COPY does not take, or None if it gives no rows."""
    if is_psycopg2(cursor.connection):
        _keep_text(cursor)
    execute()
    if cursor.description is None:
        return None
    return _from_text_rows(cursor) if is_psycopg2(cursor.connection) else executed(cursor)


def _keep_text(cursor: Any) -> None:
    """Have psycopg2 convert no value of the next statement, which it must be told beforehand."""
    from psycopg2 import extensions

    known = {*extensions.string_types, *cursor.connection.string_types}
    extensions.register_type(extensions.new_type(tuple(known), "TEXT", lambda text, _cursor: text), cursor)


def _from_text_rows(cursor: Any) -> Generator[Any]:
    typing = Typing(cursor.description)
    if not cursor.rowcount:
        yield typing.empty_batch()
    while rows := cursor.fetchmany(_BATCH_ROWS):
        cells = (row.values() if isinstance(row, dict) else row for row in rows)
        yield typing.batch([pa.array(column, TEXT) for column in zip(*cells, strict=True)])


def _from_result(result: Any, typing: Typing, encoding: str) -> Generator[Any]:
    def texts(rows: range, position: int) -> Any:
        cells = list(map(result.get_value, rows, repeat(position)))
        return pa.array(cells if encoding == "utf-8" else [cell and cell.decode(encoding) for cell in cells], TEXT)

    for start in range(0, result.ntuples or 1, _BATCH_ROWS):
        rows = range(start, min(start + _BATCH_ROWS, result.ntuples))
        yield typing.batch([texts(rows, position) for position in range(result.nfields)])


def _run_again(cursor: Any) -> Generator[Any]:
    """psycopg2 gives no way to the text of a result. A query can be asked again, where it can change nothing."""
    query = cursor.query.decode(_encoding(cursor.connection))
    with closing(cursor.connection.cursor()) as again, _undone(again):
        again.execute("SET LOCAL transaction_read_only = on")
        if (batches := streamed(again, query, None)) is None:
            raise TypeError(
                "psycopg2 may have changed the values of this statement, and it is no single query that"
                " fetch_table could repeat. Run it with SqlToXComOperator."
            )
        yield from batches


@contextmanager
def _undone(cursor: Any) -> Iterator[None]:
    is_in_transaction = not cursor.connection.autocommit or cursor.connection.info.transaction_status != 0
    cursor.execute("SAVEPOINT xcom_files" if is_in_transaction else "BEGIN")
    try:
        yield
    finally:
        cursor.execute("ROLLBACK TO xcom_files; RELEASE xcom_files" if is_in_transaction else "ROLLBACK")


def _bound(cursor: Any, sql: str, parameters: Any) -> str:
    """COPY takes no parameters, so the driver quotes them into the text."""
    if is_psycopg2(cursor.connection):
        return str(cursor.mogrify(sql, parameters).decode(_encoding(cursor.connection)))
    from psycopg import ClientCursor

    return str(ClientCursor(cursor.connection).mogrify(sql, parameters))


def _encoding(connection: Any) -> str:
    if not is_psycopg2(connection):
        return str(connection.info.encoding)
    from psycopg2.extensions import encodings

    return str(encodings[connection.encoding])


def _without_ending(sql: str) -> str:
    from sqlparse import lexer, tokens

    found = list(lexer.tokenize(sql))  # type: ignore[no-untyped-call]
    while found and (found[-1][0] in tokens.Comment or found[-1][1].strip() in ("", ";")):
        found.pop()
    return "".join(text for _, text in found)


def _copied(cursor: Any, statement: str, typing: Typing) -> Generator[Any]:
    is_empty = True
    with closing(_chunks(cursor, statement)) as chunks:
        for chunk in chunks:
            is_empty = False
            yield typing.batch(_columns(chunk, len(typing.names)))
    if is_empty:
        yield typing.empty_batch()


def _columns(chunk: bytearray, count: int) -> Sequence[Any]:
    names = list(map(str, range(count)))
    table = pyarrow.csv.read_csv(
        pa.BufferReader(chunk),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=len(chunk) + 1, column_names=names, skip_rows=1),
        pyarrow.csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, TEXT),
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )
    return [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]


def _chunks(cursor: Any, statement: str) -> Any:
    """Receive in a thread, so that the server sends on while a chunk is parsed and written."""
    received: queue.Queue[bytearray | BaseException | None] = queue.Queue(2)

    def receive() -> None:
        try:
            (_copy_by_psycopg2 if is_psycopg2(cursor.connection) else _copy_by_psycopg)(cursor, statement, received.put)
            received.put(None)
        except BaseException as error:
            received.put(error)

    thread = threading.Thread(target=receive, daemon=True)
    thread.start()
    chunk: bytearray | BaseException | None = bytearray()
    try:
        while isinstance(chunk := received.get(), bytearray):
            yield chunk
    finally:
        if isinstance(chunk, bytearray):
            # The reader failed or timed out, and the server must not work on.
            with suppress(cursor.connection.Error):
                cursor.connection.cancel()
            while isinstance(received.get(), bytearray):
                pass
        thread.join()
    if chunk:
        raise chunk


class _Chunking:
    """COPY sends a row at a time, so a chunk ends where a row does."""

    def __init__(self, send: Callable[[bytearray], None]) -> None:
        self._send, self.chunk = send, bytearray(_FIRST_LINE)

    def write(self, row: bytes) -> None:
        self.chunk += row
        if len(self.chunk) >= _CHUNK_BYTES:
            self.flush()

    def flush(self) -> None:
        if len(self.chunk) > len(_FIRST_LINE):
            self._send(self.chunk)
            self.chunk = bytearray(_FIRST_LINE)


def _copy_by_psycopg2(cursor: Any, statement: str, send: Callable[[bytearray], None]) -> None:
    chunking = _Chunking(send)
    cursor.copy_expert(statement, chunking)
    chunking.flush()


def _copy_by_psycopg(cursor: Any, statement: str, send: Callable[[bytearray], None]) -> None:
    """Iterating over psycopg's ``Copy`` costs several times as much for each row as its libpq wrapper."""
    from psycopg import errors, pq

    server, chunking = cursor.connection.pgconn, _Chunking(send)
    # The statements before this one have begun the transaction, if there is to be one.
    result = server.exec_(statement.encode(_encoding(cursor.connection)))
    if result.status == pq.ExecStatus.COPY_OUT:
        receive, write = server.get_copy_data, chunking.write
        while (row := receive(1))[0] >= 0:
            if row[0]:
                write(row[1])
            else:
                # Waiting in libpq would hold the interpreter, and no timeout or signal could end the task.
                wait_for(server, selectors.EVENT_READ)
        result, *_ = iter(server.get_result, None)
    if result.status != pq.ExecStatus.COMMAND_OK:
        raise errors.error_from_result(result)
    chunking.flush()


def wait_for(server: Any, events: int) -> None:
    with selectors.DefaultSelector() as selector:
        selector.register(server.socket, events)
        selector.select()
    server.consume_input()
