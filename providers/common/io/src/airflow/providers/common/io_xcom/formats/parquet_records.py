"""Dicts as the rows of a Parquet file, with columns drawn from all of them."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, BinaryIO

from airflow.providers.common.io_xcom.errors import UnstorableValueError
from airflow.providers.common.io_xcom.exact import codec, notes
from airflow.providers.common.io_xcom.exact.collector import collector_paused
from airflow.providers.common.io_xcom.exact.columns import Column, items_of, types_of
from airflow.providers.common.io_xcom.exact.lowering import Attach
from airflow.providers.common.io_xcom.formats import cells, cells_restoring, json_lines, parquet
from airflow.providers.common.io_xcom.formats.base import Source, Written
from airflow.providers.common.io_xcom.formats.record_stream import RecordStream

_BATCH_ROWS = 2048


def _write(batches: Callable[[], Iterable[Column]], file: BinaryIO) -> Written:
    """Go through the records twice, because Parquet needs its schema before its first row."""
    pa, row_cells, plans = parquet.pyarrow(), cells.Cells("(the rows)"), notes.NotesWriter()
    for batch in batches():
        if odd := sorted(cls.__name__ for cls in types_of(batch) - {dict}):
            raise UnstorableValueError(f"value has a {odd[0]} among its rows. Parquet takes dicts; use 'jsonl'.")
        plans.add([len(batch), row_cells.note(batch)])
    row_type = row_cells.arrow_type()
    schema = pa.schema(list(row_type) if row_type.num_fields else [])
    pieces = (pa.RecordBatch.from_struct_array(row_cells.to_arrow(batch)) for batch in batches())
    return parquet.write(schema, pieces, file, plans.text())


def _write_list(records: list[Any], file: BinaryIO, _attach: Attach) -> Written:
    with collector_paused():
        return _write(lambda: (records[n : n + _BATCH_ROWS] for n in range(0, len(records), _BATCH_ROWS)), file)


def _write_stream(records: Iterable[Any], file: BinaryIO, _attach: Attach) -> Written:
    with tempfile.TemporaryFile() as spool:
        encoding = codec.Encoding()
        spool.writelines(encoding.lines(records))

        def batches() -> Iterator[Column]:
            spool.seek(0)
            return codec.decode_lines(spool, encoding.notes, dict)

        return _write(batches, file)


def _batches(source: Source) -> Iterator[Column]:
    batches = parquet.Reader(source.open()).batches(_BATCH_ROWS)
    rows = chain.from_iterable(cells_restoring.to_python(batch.to_struct_array()) for batch in batches)
    for count, plan in notes.entries(source.notes):
        yield cells_restoring.restore(list(islice(rows, count)), plan)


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
