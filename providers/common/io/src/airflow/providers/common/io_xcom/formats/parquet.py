"""Writing and reading Parquet through Arrow, for the formats that need it."""

from __future__ import annotations

import re
from base64 import b64decode
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from operator import is_not
from typing import Any, BinaryIO

from airflow.providers.common.io_xcom.errors import UnstorableValueError
from airflow.providers.common.io_xcom.exact import shapes
from airflow.providers.common.io_xcom.formats import arrow_types, parquet_types
from airflow.providers.common.io_xcom.formats.base import Codec, Source, Written, library

_ROW_GROUP_BYTES = 16 * 2**20
_BATCH_BYTES = 2**20
_SAMPLE_ROWS = 16_384
_FEW_ROWS = 2000
_MAX_FOOTER_BYTES = 2**31 - 1
# Our notes in a file's footer have keys that start so. No schema that we take or give has them.
_OURS = b"xcom_files."
# The templates of ``parquet_types``, as an Arrow stream, under the key of this format version and of the first.
_TEMPLATES_KEY, _FIRST_TEMPLATES_KEY = _OURS + b"arrow", _OURS + b"schema"
# Arrow's names of the types that Parquet is sure to give back.
_KEPT_TYPE = re.compile(r"null|bool|u?int\d+|float|double|(large_)?(string|binary)|date32.*|timestamp\[[mun].*")

# The column of an array, or of a Series with no name. pandas calls it so.
UNNAMED = "0"
NO_COLUMNS = "value has rows but no columns, which Parquet cannot hold. Add a column."


def parquet_format(name: str, **rest: Any) -> Codec:
    return Codec(name=name, file_format="parquet", extension=".parquet", **rest)


def pyarrow() -> Any:
    return library("pyarrow", "pyarrow")


def _parquet() -> Any:
    return library("pyarrow.parquet", "pyarrow")


def in_one_piece(array: Any) -> Any:
    if not isinstance(array, pyarrow().ChunkedArray):
        return array
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def chunks_of(array: Any) -> list[Any]:
    return list(getattr(array, "chunks", [array]))


def serialized_type(kind: Any) -> bytes:
    """Unlike an Arrow type itself, this is always hashable, and differs for any two types."""
    return bytes(pyarrow().schema([("", kind)]).serialize().to_pybytes())


def refused(column: object, cause: object, remedy: str = "Cast it to another type, or drop it") -> UnstorableValueError:
    return UnstorableValueError(
        f"column {column!r} cannot be held exactly by Parquet: {str(cause).rstrip('.')}. {remedy}."
    )


def write(
    schema: Any, pieces: Iterable[Any], file: BinaryIO, notes: Any = None, footer: dict[str, str] | None = None
) -> Written:
    """Write tables or record batches as they come, in row groups that are large enough to scan well.

    ``notes`` go in the reference. ``footer`` goes in the file, for ``Reader.noted``, and so may hold cell values.
    """
    writer, rows, templates = None, 0, _Templates(_without_notes(schema))
    columns: dict[str, shapes.Shape] = {}
    try:
        for group in _row_groups(schema, pieces):
            if len(group) and not schema.names:
                raise UnstorableValueError(NO_COLUMNS)
            stored = templates.stored(group)
            writer = writer or _writer(file, stored)
            _explained(writer.write_table, stored)
            rows, columns = rows + len(group), shapes.merge_rows(columns, arrow_types.columns_of(group))
            del group, stored  # Or they would stay in memory while the next one fills.
        ours = {_OURS + key.encode(): text for key, text in (footer or {}).items()} | templates.footer()
        if writer and ours:
            writer.add_key_value_metadata(ours)
    finally:
        if writer:
            writer.close()
    return Written("rows", rows, columns, notes)


def _without_notes(schema: Any) -> Any:
    metadata = {key: text for key, text in (schema.metadata or {}).items() if not key.startswith(_OURS)}
    return schema.with_metadata(metadata) if metadata else schema.remove_metadata()


class _Templates:
    """Gives columns the types that Parquet has, and keeps what it takes to undo that."""

    def __init__(self, schema: Any) -> None:
        self._schema = schema
        self._templates = {n: None for n, kind in enumerate(schema.types) if not _KEPT_TYPE.fullmatch(str(kind))}

    def stored(self, table: Any) -> Any:
        pa, table = pyarrow(), table.replace_schema_metadata(self._schema.metadata)
        for position, template in self._templates.items():
            field = self._schema.field(position)
            try:
                _try_type(field.type)
                chunks = table.column(position).chunks or [pa.nulls(0, field.type)]
                for chunk in chunks:
                    template = parquet_types.with_dictionaries_of(chunk, template)
                stored = list(map(parquet_types.to_stored, chunks))
            except (pa.ArrowException, OSError) as error:
                raise refused(field.name, error) from error
            self._templates[position] = template
            if any(map(is_not, stored, chunks)):
                table = table.set_column(position, field.with_type(stored[0].type), pa.chunked_array(stored))
        return table

    def footer(self) -> dict[bytes, str]:
        if not self._templates:
            return {}
        pa, sink, schema = pyarrow(), pyarrow().BufferOutputStream(), self._schema.remove_metadata()
        arrays = [self._templates.get(n, pa.nulls(0, kind)) for n, kind in enumerate(schema.types)]
        with pa.ipc.new_stream(sink, schema) as stream:
            stream.write_batch(pa.RecordBatch.from_arrays(arrays, schema=schema))
        return {_TEMPLATES_KEY: sink.getvalue().to_pybytes().hex()}


def _try_type(kind: Any) -> None:
    """Arrow writes some types that it cannot read, and the push must fail then, not the pull."""
    _try_schema(serialized_type(kind))


@lru_cache(maxsize=256)
def _try_schema(serialized: bytes) -> None:
    pa, sink = pyarrow(), pyarrow().BufferOutputStream()
    template = pa.nulls(0, pa.ipc.read_schema(pa.py_buffer(serialized)).types[0])
    _parquet().write_table(pa.table({"column": parquet_types.to_stored(template)}), sink)
    found = _parquet().ParquetFile(pa.BufferReader(sink.getvalue())).read().column(0)
    parquet_types.from_stored(found.chunk(0) if found.num_chunks else pa.nulls(0, found.type), template)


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


def _writer(file: BinaryIO, first: Any) -> Any:
    return _explained(lambda table: _parquet().ParquetWriter(file, table.schema, **_encodings(table)), first)


def _encodings(table: Any) -> dict[str, Any]:
    """Parquet builds a dictionary for every column, and gives up only after a megabyte of distinct values.

    Ids and times are distinct but close together, and their differences are both smaller and faster.
    """
    if len(table) < _FEW_ROWS:
        return {}
    first = table.slice(0, min(_SAMPLE_ROWS, len(table) // 4))
    leaves = [
        leaf for name, column in zip(first.column_names, first.columns, strict=True) for leaf in _leaves(name, column)
    ]
    if len(dict(leaves)) < len(leaves):
        return {}
    types, repeated, by_difference = pyarrow().types, [], {}
    for path, sample in leaves:
        is_counted = types.is_signed_integer(sample.type) or types.is_timestamp(sample.type)
        is_simple = is_counted or str(sample.type) in ("float", "double", "string", "large_string")
        if not is_simple or len(sample.unique()) <= 0.95 * len(sample):
            repeated.append(path)
        elif is_counted:
            by_difference[path] = "DELTA_BINARY_PACKED"
    return {"use_dictionary": repeated, "column_encoding": by_difference or None}


def _leaves(path: str, column: Any) -> Iterator[tuple[str, Any]]:
    """Yield the innermost arrays of structs and lists, under Parquet's names for them."""
    types = pyarrow().types
    if types.is_struct(column.type):
        for field, values in zip(column.type, column.flatten(), strict=True):
            yield from _leaves(f"{path}.{field.name}", values)
    elif types.is_list(column.type) or types.is_large_list(column.type):
        yield from _leaves(f"{path}.list.element", parquet_types.items_of(in_one_piece(column))[:_SAMPLE_ROWS])
    else:
        yield path, column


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
    """Gives tables with the types that were written: all their columns, or the named ones in that order."""

    def __init__(self, file: Any, columns: Sequence[str] | None = None) -> None:
        self._file = _parquet().ParquetFile(
            file, pre_buffer=False, buffer_size=_BATCH_BYTES, thrift_string_size_limit=_MAX_FOOTER_BYTES
        )
        self._footer = self._file.metadata.metadata or {}
        self._columns = None if columns is None else list(columns)
        self._templates, stored = self._read_templates(), _without_notes(self._file.schema_arrow)
        fields = stored if self._templates is None else self._templates.schema
        self.schema = pyarrow().schema(list(fields) if columns is None else map(fields.field, columns), stored.metadata)

    @classmethod
    def of_whole(cls, source: Source) -> Reader:
        return cls(pyarrow().BufferReader(source.read()))

    def noted(self, key: str) -> str:
        """Return what ``write`` was given in ``footer``."""
        return str(self._footer[_OURS + key.encode()].decode())

    def table(self) -> Any:
        return self._as_written(self._file.read(self._columns))

    def batches(self, rows: int | None = None) -> Iterator[Any]:
        for index in range(self._file.num_row_groups):
            group = self._file.metadata.row_group(index)
            size = rows or max(1, min(65_536, group.num_rows * _BATCH_BYTES // max(group.total_byte_size, 1)))
            yield from map(self._as_written, self._file.iter_batches(size, [index], self._columns, use_threads=False))

    def _read_templates(self) -> Any:
        pa = pyarrow()
        if not (text := self._footer.get(_TEMPLATES_KEY) or self._footer.get(_FIRST_TEMPLATES_KEY)):
            return None
        templates = pa.ipc.open_stream(bytes.fromhex(text.decode())).read_next_batch()
        if _TEMPLATES_KEY not in self._footer:
            # Version 1 left its note in pulled tables, so a file may have that of the table it was made from.
            written = pa.ipc.read_schema(pa.py_buffer(b64decode(self._footer[b"ARROW:schema"])))
            if not written.equals(templates.schema):
                return None
        return templates if self._columns is None else templates.select(self._columns)

    def _as_written(self, piece: Any) -> Any:
        piece = piece if self._columns is None else piece.select(self._columns)
        if self._templates is None or not piece.num_columns:
            return piece.replace_schema_metadata(self.schema.metadata)
        return type(piece).from_arrays(list(map(_restored, piece.columns, self._templates.columns)), schema=self.schema)


def _restored(column: Any, template: Any) -> Any:
    pa = pyarrow()
    if not isinstance(column, pa.ChunkedArray):
        return parquet_types.from_stored(column, template)
    return pa.chunked_array([_restored(chunk, template) for chunk in column.chunks] or [template], template.type)
