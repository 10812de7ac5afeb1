"""The table view as record batches of one schema, in flat memory."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet

from airflow.providers.common.io_xcom.exact import shapes
from airflow.providers.common.io_xcom.tables.arrow import json_cells
from airflow.providers.common.io_xcom.tables.arrow.columns import conformed
from airflow.providers.common.io_xcom.tables.arrow.json_chunks import chunks_in
from airflow.providers.common.io_xcom.tables.arrow.types import arrow_type
from airflow.providers.common.io_xcom.tables.pieces import Piece
from airflow.providers.common.io_xcom.tables.view import View

_BATCH_BYTES = 2 * 2**20
_BATCH_ROWS = 65_536
_MAX_THREADS = 4
_REMEDY = "Convert it in the task that pushes it, or leave it out with columns=."

Job = Callable[[], Any]


def schema_of(view: View) -> Any:
    if view.types:
        raise TypeError("columns= takes a list of names here. Only xcom_table takes types.")
    fields = []
    for name, shape in view.columns.items():
        try:
            fields.append((name, arrow_type(shape)))
        except TypeError as error:
            raise TypeError(f"{view.owner} has the column {name!r}, and {error}. {_REMEDY}") from None
    return pa.schema(fields)


def batches_of(view: View) -> Generator[Any]:
    """Yield the rows in order. A few batches ahead are parsed in threads, since Arrow frees the interpreter."""
    return _ahead(job for piece in view.pieces for job in jobs_of(view, piece))


def jobs_of(view: View, piece: Piece) -> Iterator[Job]:
    """Read a piece, and yield a function that makes each of its batches."""
    held = {name: piece.columns.get(name, shapes.NULL) for name in view.columns}
    names = [name for name, shape in held.items() if not shapes.has_no_values(shape)]
    if not names:
        yield partial(_batch, view, piece, piece.rows, {})
    elif piece.is_parquet:
        for found in _parquet_batches(piece, names):
            yield partial(_batch, view, piece, len(found), {name: found.column(name) for name in names})
    else:
        with piece.open() as file:
            for lines in chunks_in(file, piece.layout):
                yield partial(_json_batch, view, piece, names, lines)


def _parquet_batches(piece: Piece, names: list[str]) -> Iterator[Any]:
    is_partial = any(name not in names and not shapes.has_no_values(held) for name, held in piece.columns.items())
    with piece.source.file.open_ranges() if is_partial and piece.source else piece.open() as file:
        parquet = pyarrow.parquet.ParquetFile(file, metadata=_plain_footer(file), pre_buffer=False)
        for index in range(parquet.num_row_groups):
            group = parquet.metadata.row_group(index)
            rows = max(1, min(_BATCH_ROWS, group.num_rows * _BATCH_BYTES // max(group.total_byte_size, 1)))
            yield from parquet.iter_batches(rows, [index], names, use_threads=False)


def _plain_footer(file: BinaryIO) -> Any:
    """Hide the writer's own schema: Arrow cannot open all that Polars names there, and shapes tell enough."""
    file.seek(-8, os.SEEK_END)
    file.seek(-8 - (size := int.from_bytes(file.read(4), "little")), os.SEEK_END)
    footer = b"ARROW:hidden".join(file.read(size + 8).rsplit(b"ARROW:schema", 1))
    return pyarrow.parquet.ParquetFile(pa.BufferReader(footer), thrift_string_size_limit=size).metadata


def _json_batch(view: View, piece: Piece, names: list[str], lines: bytes) -> Any:
    try:
        found = json_cells.parse_rows(lines, {name: view.columns[name] for name in names})
    except (ValueError, OverflowError):
        if len(names) == 1:
            raise _unfit(view, piece, names[0]) from None
        for name in names:
            _json_batch(view, piece, [name], lines)
        raise
    return _batch(view, piece, len(found[names[0]]), found)


def _batch(view: View, piece: Piece, rows: int, found: dict[str, Any]) -> Any:
    if view.index_column is not None:
        found = found | {view.index_column: pa.repeat(piece.xcom.map_index, rows)}
    arrays = {}
    for name, shape in view.columns.items():
        held = piece.columns.get(name) if piece.is_parquet else None
        try:
            arrays[name] = conformed(found[name] if name in found else pa.nulls(rows), shape, held)
        except (ValueError, OverflowError):
            raise _unfit(view, piece, name) from None
    return pa.record_batch(arrays) if arrays else pa.record_batch({"": pa.nulls(rows)}).select([])


def _unfit(view: View, piece: Piece, name: str) -> ValueError:
    """Arrow's own message would show the cell."""
    kind = arrow_type(view.columns[name])
    return ValueError(f"{piece.xcom} has a value in column {name!r} that is outside the range of {kind}. {_REMEDY}")


def _ahead(jobs: Iterable[Job]) -> Generator[Any]:
    threads = min(pa.cpu_count(), _MAX_THREADS)
    running: deque[Future[Any]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for job in jobs:
            running.append(pool.submit(job))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
