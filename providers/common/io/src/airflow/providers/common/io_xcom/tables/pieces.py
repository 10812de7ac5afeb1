"""What each XCom contributes to a table: rows as JSON or Parquet, in its file or in memory, with their shapes.

A file is read in place if its reference describes it. Any other is pulled and written anew, so that no engine
ever guesses: files of the stock backend, rows that are tuples, and what format version 1 described too loosely.
"""

from __future__ import annotations

import io
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import isnan
from typing import Any, BinaryIO

from airflow.providers.common.io_xcom import formats, inline
from airflow.providers.common.io_xcom.exact import notes, shapes
from airflow.providers.common.io_xcom.exact.shapes import Shape
from airflow.providers.common.io_xcom.formats import json_document, parquet_records
from airflow.providers.common.io_xcom.reference import Reference, XComId
from airflow.providers.common.io_xcom.storage.overlap import overlapped
from airflow.providers.common.io_xcom.values.rows import reference_in
from airflow.providers.common.io_xcom.values.source import FileSource

# Writes what its second argument gives to a new file: a value, or JSON as bytes.
Copy = Callable[[XComId, Callable[[], Any]], Reference]

_MAY_HOLD_NAN = (shapes.MIXED, shapes.DOUBLE)


@dataclass(frozen=True)
class Piece:
    xcom: XComId
    columns: dict[str, Shape]
    """How the data holds each column. It may hold others, which are no part of the table."""
    rows: int
    layout: str
    """``parquet``, or JSON as an ``array`` of records, as ``lines`` of them, or as one ``object``."""
    source: FileSource | None = None
    data: bytes = b""
    """The rows themselves, if there is no file."""
    value: Any = None
    """What those rows were written from."""

    @property
    def is_parquet(self) -> bool:
        return self.layout == "parquet"

    def open(self) -> BinaryIO:
        """Return the bytes, verified and decompressed."""
        return self.source.open() if self.source else io.BytesIO(self.data)


def pieces_of(
    xcoms_and_rows: Sequence[tuple[XComId, Any]],
    names: Sequence[str],
    source_of: Callable[[Reference], FileSource],
    copy: Copy | None,
) -> list[Piece]:
    references = [row if isinstance(row, Reference) else reference_in(row) for _, row in xcoms_and_rows]
    sources = [source_of(reference) if reference else None for reference in references]
    if len(described_in_store := [source for source in sources if source and source.reference.sidecar]) > 1:
        overlapped(lambda source: source.columns, described_in_store)

    def piece(xcom: XComId, row: Any, source: FileSource | None) -> Piece:
        if source and _is_described(source):
            return _in_place(xcom, source)
        if source and not _may_be_table(source.reference):
            raise _no_table(xcom)
        small = None if source else inline.load(row)

        def records() -> Any:
            return _with_records(xcom, source.value() if source else small, names)

        # Other backends keep even frames in the database.
        return _written_anew(xcom, records, copy if source or formats.pick(small) else None)

    return [piece(xcom, row, source) for (xcom, row), source in zip(xcoms_and_rows, sources, strict=True)]


def with_nan_as_null(piece: Piece, mixed: set[str], copy: Copy | None) -> Piece:
    """Records from pandas have NaN where text or a date is missing, which must not make the whole column JSON."""
    names = [name for name in mixed if shapes.seen(piece.columns.get(name, shapes.NULL)) in _MAY_HOLD_NAN]
    if not names or not _may_have_nan(piece):
        return piece

    def cleaned(record: Any) -> Any:
        if not isinstance(record, dict):
            return record
        return record | {name: None for name in names if isinstance(cell := record.get(name), float) and isnan(cell)}

    def records() -> Any:
        found = _with_records(piece.xcom, piece.source.value() if piece.source else piece.value, ())
        return list(map(cleaned, found)) if isinstance(found, list) else map(cleaned, found)

    return _written_anew(piece.xcom, records, copy if piece.source else None)


def _may_have_nan(piece: Piece) -> bool:
    if piece.source is None:
        return isinstance(piece.value, list) and b'"NaN"' in piece.data
    if piece.is_parquet:
        return piece.source.reference.reader in (parquet_records.LIST.name, parquet_records.STREAM.name)
    return _has_step(piece.source, '["float"]')


def _has_step(source: FileSource, start: str) -> bool:
    return bool(source.notes) and any(start in json.dumps(plan) for plan in notes.entries(source.notes["plans"]))


def _written_anew(xcom: XComId, records: Callable[[], Any], copy: Copy | None) -> Piece:
    return _in_place(xcom, FileSource(copy(xcom, records))) if copy else _in_memory(xcom, records())


def _is_described(source: FileSource) -> bool:
    if source.reference.table not in ("rows", "row") or (columns := source.columns) is None:
        return False
    if source.reference.version > 1:
        return True
    # Version 1 told too little of Parquet. In JSON it took bytes for text, and wrote long decimals as numbers.
    if source.reference.format == "parquet":
        return False
    if any(shapes.is_long_decimal(name) or "long decimals" in name for name in shapes.scalars_in(columns)):
        return False
    return not _has_step(source, '["byte')


def _may_be_table(reference: Reference) -> bool:
    is_collection = reference.format in ("json", "jsonl") and reference.rows is not None
    return bool(reference.table) or is_collection or reference.reader == "stock"


def _in_place(xcom: XComId, source: FileSource) -> Piece:
    reference = source.reference
    columns = _checked(xcom, reference.table, source.columns)
    if reference.reader.startswith("pandas") and reference.rows:
        # A float column is what pandas makes of one in which it found nothing.
        columns |= {name: shapes.NULL for name in columns if columns[name] == shapes.Valueless(shapes.DOUBLE)}
    return Piece(xcom, columns, reference.rows or 0, _layout(reference.format, reference.table), source)


def _in_memory(xcom: XComId, value: Any) -> Piece:
    entry, file = formats.pick(value) or json_document.VALUE, io.BytesIO()
    written = entry.write(value, file, lambda _nested: None)
    columns = _checked(xcom, written.table, written.columns)
    return Piece(
        xcom, columns, written.rows or 0, _layout(entry.file_format, written.table), None, file.getvalue(), value
    )


def _layout(file_format: str, table: str | None) -> str:
    return {"parquet": "parquet", "jsonl": "lines"}.get(file_format, "object" if table == "row" else "array")


def _checked(xcom: XComId, table: str | None, columns: dict[str, Shape] | None) -> dict[str, Shape]:
    if not table:
        raise _no_table(xcom)
    if columns is None:
        raise ValueError(
            f"{xcom} has too many different keys for each to be a column. If they are ids, push a list of records"
            " that hold them as values."
        )
    return columns


def _with_records(xcom: XComId, value: Any, names: Sequence[str]) -> Any:
    """Return a frame as it is, and anything else as a list or a stream in which rows have named fields."""

    def record(row: Any) -> Any:
        if not isinstance(row, tuple | list):
            return row
        fields = getattr(row, "_fields", names)
        if len(fields) != len(row):
            raise _unnamed(xcom, len(row), names)
        return dict(zip(fields, row, strict=True))

    if entry := formats.pick(value):
        return map(record, value) if entry.file_format == "jsonl" else value
    is_many = isinstance(value, list | tuple | set | frozenset | Iterator) and not hasattr(value, "_fields")
    return list(map(record, value if is_many else [value]))


def _unnamed(xcom: XComId, width: int, names: Sequence[str]) -> ValueError:
    found = f"columns= names {len(names)}" if names else "no names for them"
    return ValueError(
        f"{xcom} has a row of {width} values, and {found}. Name each, as in columns=['id', 'total'], or give the"
        " SQL task that pushes it handler=fetch_table, which keeps the query's names and types."
    )


def _no_table(xcom: XComId) -> ValueError:
    return ValueError(
        f"{xcom} is no table. Push dicts (one, a list or a stream) or a frame, or read this value with"
        " xcom_path and a reader of your choice."
    )
