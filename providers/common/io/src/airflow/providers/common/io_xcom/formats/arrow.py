"""Arrow tables, and the streams of Arrow and DuckDB."""

from __future__ import annotations

from typing import Any, BinaryIO

from airflow.providers.common.io_xcom.exact.lowering import Attach
from airflow.providers.common.io_xcom.formats import parquet
from airflow.providers.common.io_xcom.formats.base import Source, Written, instance_of

_RELATION_BATCH_ROWS = 8192

_is_reader = instance_of("pyarrow", "RecordBatchReader")
_is_relation = instance_of("duckdb", "DuckDBPyRelation")


def _write_table(table: Any, file: BinaryIO, _attach: Attach) -> Written:
    return parquet.write(table.schema, [table], file)


def _write_reader(reader: Any, file: BinaryIO, _attach: Attach) -> Written:
    if _is_relation(reader):
        parquet.pyarrow()
        reader = reader.to_arrow_reader(_RELATION_BATCH_ROWS)
    return parquet.write(reader.schema, reader, file)


def _read_reader(source: Source) -> Any:
    reader = parquet.Reader(source.open())
    return parquet.pyarrow().RecordBatchReader.from_batches(reader.schema, reader.batches())


TABLE = parquet.parquet_format(
    "arrow table",
    write=_write_table,
    read=lambda source: parquet.Reader.of_whole(source).table(),
    accepts=instance_of("pyarrow", "Table"),
)
READER = parquet.parquet_format(
    "arrow reader",
    write=_write_reader,
    read=_read_reader,
    accepts=lambda value: _is_reader(value) or _is_relation(value),
    consumes=_is_reader,
)
FORMATS = (TABLE, READER)
