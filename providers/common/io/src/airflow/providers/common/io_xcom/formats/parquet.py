"""Writing and reading Parquet through Arrow, for the formats that need it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from airflow.providers.common.io_xcom.errors import UnstorableValueError
from airflow.providers.common.io_xcom.exact import shapes
from airflow.providers.common.io_xcom.formats.arrow_types import IntegerRanges, shape_of
from airflow.providers.common.io_xcom.formats.base import Format, Source, Written, library

_ROW_GROUP_BYTES = 16 * 2**20
_BATCH_BYTES = 2**20
_SAMPLE_ROWS = 16_384
_FEW_ROWS = 2000
# The original schema and dictionaries, where Parquet stores a column as another type.
_SCHEMA_KEY = b"xcom_files.schema"

NO_COLUMNS = "value has rows but no columns, which Parquet cannot hold. Add a column."


def parquet_format(name: str, **rest: Any) -> Format:
    return Format(name=name, file_format="parquet", extension=".parquet", **rest)


def pyarrow() -> Any:
    return library("pyarrow", "pyarrow")


def _parquet() -> Any:
    return library("pyarrow.parquet", "pyarrow")


def refused(column: object, cause: object) -> UnstorableValueError:
    return UnstorableValueError(
        f"column {column!r} cannot be held exactly by Parquet: {str(cause).rstrip('.')}. Convert or drop it."
    )


class _Dictionaries:
    """Parquet keeps a column's dictionary only if it is text, though its order and unused entries have meaning."""

    def __init__(self, schema: Any) -> None:
        pa = pyarrow()
        self._schema = schema
        self._entries = {
            position: pa.array([], kind.value_type)
            for position, kind in enumerate(schema.types)
            if pa.types.is_dictionary(kind) and shape_of(kind) != shapes.STRING
        }

    def add(self, table: Any) -> None:
        for position, known in self._entries.items():
            found = [chunk.dictionary for chunk in table.column(position).chunks]
            self._entries[position] = pyarrow().concat_arrays([known, *found]).unique()

    def as_empty_table(self) -> str:
        """Return the schema and these dictionaries, in Arrow's own format."""
        pa = pyarrow()
        arrays = [pa.nulls(0, kind) for kind in self._schema.types]
        for position, entries in self._entries.items():
            arrays[position] = _encoded(entries[:0], entries, self._schema.types[position])
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, self._schema) as stream:
            stream.write_batch(pa.RecordBatch.from_arrays(arrays, schema=self._schema))
        return str(sink.getvalue().to_pybytes().hex())


def _encoded(values: Any, entries: Any, kind: Any) -> Any:
    indices = library("pyarrow.compute", "pyarrow").index_in(values.cast(kind.value_type), entries)
    return pyarrow().DictionaryArray.from_arrays(indices.cast(kind.index_type), entries, ordered=kind.ordered)


def _plain(column: Any) -> Any:
    return column.cast(column.type.value_type) if pyarrow().types.is_dictionary(column.type) else column


def write(schema: Any, pieces: Iterable[Any], file: BinaryIO, notes: Any = None) -> Written:
    """Write tables or record batches as they come, in row groups that are large enough to scan well."""
    writer, rows, columns = None, 0, {field.name: shape_of(field.type) for field in schema}
    integers, dictionaries = IntegerRanges(columns), _Dictionaries(schema)
    try:
        for group in _row_groups(schema, pieces):
            if len(group) and not schema.names:
                raise UnstorableValueError(NO_COLUMNS)
            writer = writer or _writer(file, schema, group)
            _explained(writer.write_table, group)
            rows += len(group)
            dictionaries.add(group)
            for position, name in enumerate(schema.names):
                if name in integers.names:
                    extremes = library("pyarrow.compute", "pyarrow").min_max(_plain(group.column(position)))
                    integers.add(name, *extremes.as_py().values())
            del group  # Or it would stay in memory while the next one fills.
        if writer and any(map(_changes_type, schema.types)):
            writer.add_key_value_metadata({_SCHEMA_KEY: dictionaries.as_empty_table()})
    finally:
        if writer:
            writer.close()
    return Written("rows", rows, columns | integers.shapes(), notes)


def _row_groups(schema: Any, pieces: Iterable[Any]) -> Iterator[Any]:
    pa = pyarrow()
    waiting, size = [pa.Table.from_batches([], schema)], 0
    for piece in pieces:
        if size >= _ROW_GROUP_BYTES:
            yield pa.concat_tables(waiting)
            waiting, size = [], 0
        waiting.append(piece if isinstance(piece, pa.Table) else pa.Table.from_batches([piece]))
        size += piece.get_total_buffer_size()
    yield pa.concat_tables(waiting[1:] if len(waiting) > 1 and not len(waiting[0]) else waiting)


def _writer(file: BinaryIO, schema: Any, first: Any) -> Any:
    return _explained(lambda table: _parquet().ParquetWriter(file, schema, **_encodings(table)), first)


def _encodings(table: Any) -> dict[str, Any]:
    """Parquet builds a dictionary for every column, and gives up only after a megabyte of distinct values.

    Ids and times are distinct but close together, and their differences are both smaller and faster.
    """
    names = table.column_names
    if len(table) < _FEW_ROWS or len(set(names)) < len(names) or any(kind.num_fields for kind in table.schema.types):
        return {}
    rows = min(_SAMPLE_ROWS, len(table) // 4)
    types, repeated, by_difference = pyarrow().types, [], {}
    for field, sample in zip(table.schema, table.slice(0, rows).columns, strict=True):
        is_counted = types.is_signed_integer(field.type) or types.is_timestamp(field.type)
        is_simple = is_counted or str(field.type) in ("float", "double", "string", "large_string")
        if not is_simple or len(sample.unique()) < 0.95 * rows:
            repeated.append(field.name)
        elif is_counted:
            by_difference[field.name] = "DELTA_BINARY_PACKED"
    return {"use_dictionary": repeated, "column_encoding": by_difference or None}


def _changes_type(arrow_type: Any) -> bool:
    text = str(arrow_type)
    return any(word in text for word in ("[s", "date64", "dictionary<", "_view"))


def _explained(step: Any, table: Any) -> Any:
    """Arrow does not say which column it cannot write, so try each alone."""
    pa = pyarrow()
    try:
        return step(table)
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid, pa.ArrowTypeError):
        for index, name in enumerate(table.column_names):
            try:
                _parquet().write_table(table.select([index]), pa.BufferOutputStream())
            except pa.ArrowException as error:
                raise refused(name, error) from error
        raise


class Reader:
    """Gives tables with the types that were written."""

    def __init__(self, file: Any) -> None:
        self._file = _parquet().ParquetFile(file, pre_buffer=False, buffer_size=_BATCH_BYTES)
        self.schema = self._file.schema_arrow
        if original := (self._file.metadata.metadata or {}).get(_SCHEMA_KEY):
            self._empty = pyarrow().ipc.open_stream(bytes.fromhex(original.decode())).read_next_batch()
            self.schema = self._empty.schema

    @classmethod
    def of_whole(cls, source: Source) -> Reader:
        return cls(pyarrow().BufferReader(source.read()))

    def table(self) -> Any:
        return self._as_written(self._file.read())

    def batches(self, rows: int | None = None) -> Iterator[Any]:
        for index in range(self._file.num_row_groups):
            group = self._file.metadata.row_group(index)
            size = rows or max(1, min(65_536, group.num_rows * _BATCH_BYTES // max(group.total_byte_size, 1)))
            yield from map(self._as_written, self._file.iter_batches(size, [index], use_threads=False))

    def _as_written(self, piece: Any) -> Any:
        if piece.schema.equals(self.schema):
            return piece
        return type(piece).from_arrays(list(map(_cast, piece.columns, self._empty.columns)), schema=self.schema)


def _cast(column: Any, empty: Any) -> Any:
    pa, wanted = pyarrow(), empty.type
    if isinstance(column, pa.ChunkedArray):
        return pa.chunked_array([_cast(chunk, empty) for chunk in column.chunks], wanted)
    if column.type == wanted:
        return column
    if pa.types.is_dictionary(wanted) and not pa.types.is_dictionary(column.type):
        return _encoded(column, empty.dictionary, wanted)
    return column.cast(wanted)
