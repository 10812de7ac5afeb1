"""Dicts as the rows of a Parquet file, with columns drawn from all of them."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, BinaryIO

from airflow.providers.common.io_xcom.exact import notes
from airflow.providers.common.io_xcom.exact.collector import collector_paused
from airflow.providers.common.io_xcom.exact.columns import Column, items_of
from airflow.providers.common.io_xcom.exact.parts import Attach
from airflow.providers.common.io_xcom.exact.watching import Watched
from airflow.providers.common.io_xcom.formats import json_lines, parquet
from airflow.providers.common.io_xcom.formats.base import Source, Written
from airflow.providers.common.io_xcom.formats.cells import Cells
from airflow.providers.common.io_xcom.formats.cells_restoring import restore
from airflow.providers.common.io_xcom.formats.cells_scalars import Converted
from airflow.providers.common.io_xcom.formats.record_stream import RecordStream

_BATCH_ROWS = 4096
_BATCH_BYTES = 2**20


def _write(row_cells: Cells, converted: Iterable[Converted], file: BinaryIO) -> Written:
    """Parquet needs its schema before its first row, so ``row_cells`` must have seen all the batches."""
    pa, plans = parquet.pyarrow(), notes.NotesWriter()

    def pieces() -> Iterator[Any]:
        for batch in converted:
            with collector_paused():
                rows, plan = row_cells.settle(*batch)
            plans.add([len(rows), plan])
            yield pa.RecordBatch.from_struct_array(rows)

    written = parquet.write(pa.schema(list(row_cells.arrow_type())), pieces(), file)
    return replace(written, columns=row_cells.with_json_marked(written.columns or {}), notes=plans.text())


def _write_list(records: list[Any], file: BinaryIO, _attach: Attach) -> Written:
    row_cells = Cells(None)
    with collector_paused():
        converted = [row_cells.convert(records[n : n + _BATCH_ROWS]) for n in range(0, len(records), _BATCH_ROWS)]
    return _write(row_cells, converted, file)


def _write_stream(records: Iterable[Any], file: BinaryIO, _attach: Attach) -> Written:
    pa, row_cells, running, size, count = parquet.pyarrow(), Cells(None), Watched(records), 2, 0
    with tempfile.TemporaryFile() as spool:
        # Start small and grow to a steady number of bytes, since one record may be huge.
        while batch := running.take(size):
            with collector_paused():
                rows, plan = row_cells.convert(batch)
            with pa.ipc.new_stream(spool, pa.schema([("", rows.type)], {"plan": json.dumps(plan)})) as stream:
                stream.write_batch(pa.record_batch([rows], names=[""]))
            size = max(1, min(size * 16, _BATCH_ROWS, len(rows) * _BATCH_BYTES // (rows.get_total_buffer_size() + 1)))
            count += 1
        spool.seek(0)
        tables = (pa.ipc.open_stream(spool).read_all() for _ in range(count))
        return _write(row_cells, ((t[0].chunk(0), json.loads(t.schema.metadata[b"plan"])) for t in tables), file)


def _batches(source: Source) -> Iterator[Column]:
    """Yield the batches that were written, since each has its own plan."""
    pa, reader = parquet.pyarrow(), parquet.Reader(source.open())
    pieces, waiting = reader.batches(), pa.Table.from_batches([], reader.schema)
    for count, plan in notes.entries(source.notes):
        while len(waiting) < count:
            waiting = pa.concat_tables([waiting, pa.Table.from_batches([next(pieces)])])
        with collector_paused():
            batch = restore(waiting.slice(0, count).to_struct_array(), plan)
        waiting = waiting.slice(count)
        yield batch


def _read_list(source: Source) -> Column:
    with collector_paused():
        return items_of(_batches(source))


def _read_stream(source: Source) -> RecordStream:
    parquet.pyarrow()
    return RecordStream(lambda: _batches(source), source.reference.rows or 0)


LIST = parquet.parquet_format("parquet list", write=_write_list, read=_read_list)
STREAM = parquet.parquet_format(
    "parquet stream", write=_write_stream, read=_read_stream, consumes=json_lines.is_iterator
)
