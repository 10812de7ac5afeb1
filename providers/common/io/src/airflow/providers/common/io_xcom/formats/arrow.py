"""Arrow's tables, batches and arrays, and the streams of Arrow and DuckDB."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, BinaryIO

from airflow.providers.common.io_xcom.exact.parts import Attach
from airflow.providers.common.io_xcom.formats import duckdb_relation, parquet
from airflow.providers.common.io_xcom.formats.base import Codec, Source, Written, instance_of

_is_reader = instance_of("pyarrow", "RecordBatchReader")
_is_relation = instance_of("duckdb", "DuckDBPyRelation")


def _whole(name: str, class_name: str, from_table: Callable[[Any], Any]) -> Codec:
    def write(value: Any, file: BinaryIO, _attach: Attach) -> Written:
        table = value if hasattr(value, "schema") else parquet.pyarrow().table({parquet.UNNAMED: value})
        return parquet.write(table.schema, [table], file)

    def read(source: Source) -> Any:
        return from_table(parquet.Reader.of_whole(source).table())

    return parquet.parquet_format(name, write=write, read=read, accepts=instance_of("pyarrow", class_name))


def _to_batch(table: Any) -> Any:
    return parquet.pyarrow().RecordBatch.from_arrays(
        list(map(parquet.in_one_piece, table.columns)), schema=table.schema
    )


def _write_reader(reader: Any, file: BinaryIO, _attach: Attach) -> Written:
    reader = duckdb_relation.to_reader(reader) if _is_relation(reader) else reader
    return parquet.write(reader.schema, reader, file)


def _read_reader(source: Source) -> Any:
    reader = parquet.Reader(source.open())
    return parquet.pyarrow().RecordBatchReader.from_batches(reader.schema, reader.batches())


TABLE = _whole("arrow table", "Table", lambda table: table)
READER = parquet.parquet_format(
    "arrow reader",
    write=_write_reader,
    read=_read_reader,
    accepts=lambda value: _is_reader(value) or _is_relation(value),
    consumes=_is_reader,
)
FORMATS = (
    TABLE,
    READER,
    _whole("arrow batch", "RecordBatch", _to_batch),
    _whole("arrow array", "Array", lambda table: parquet.in_one_piece(table.column(0))),
    _whole("arrow chunked array", "ChunkedArray", lambda table: table.column(0)),
)
