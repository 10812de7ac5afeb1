"""The first rows of a stored value, as text, from a bounded part of its file.

Nothing here restores a value, so no class is built and nothing is imported by name. A small file is
verified. Checksums cover whole blocks, so of a larger one only the size is.
"""

from __future__ import annotations

import ast
import codecs
import io
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, BinaryIO

from airflow.providers.common.io_xcom import compression, store
from airflow.providers.common.io_xcom.errors import SettingError, XComFileError
from airflow.providers.common.io_xcom.filesystems import locate, resolve
from airflow.providers.common.io_xcom.formats.base import library
from airflow.providers.common.io_xcom.reading import FileSource
from airflow.providers.common.io_xcom.reference import Reference
from airflow.providers.common.io_xcom.sql.duckdb_types import type_name
from airflow.providers.common.io_xcom.store import Fingerprint, StoredFile

MAX_CELL_CHARACTERS = 200
MAX_COLUMNS = 100
MAX_READ_BYTES = 32 * 2**20

_VERIFIED_BYTES = 4 * 2**20
_REQUEST_BYTES = 64 * 2**10
# Most previews fit in the first amount of JSON text. The second is for long rows.
_JSON_BYTES = (256 * 2**10, 4 * 2**20)
_MAX_PAGE_BYTES = 64 * 2**20
# Arrow looks at the size of a Parquet page only after this many values.
_VALUES_PER_PAGE = 1024
_HEX_ROW_BYTES = 16
_TOO_LONG = "The rows are too long to show more of them."

Cell = str | None


@dataclass(frozen=True)
class Preview:
    columns: list[str] = field(default_factory=list)
    rows: list[list[Cell]] = field(default_factory=list)
    """Cell text, with None for a null. Text that was cut ends in an ellipsis."""
    note: str | None = None
    """Why there is no preview, or less of one than was asked for."""


def preview(reference: Reference, limit: int) -> Preview:
    """Return up to ``limit`` rows. A missing or damaged file raises ``XComFileError``."""
    if limit < 0:
        raise ValueError(f"A preview cannot have {limit} rows. Ask for 0 or more.")
    if reference.format not in _BY_FORMAT:
        return Preview(note=f"This release cannot show the format {reference.format!r}.")
    size, checksum = reference.size, reference.checksum
    known = None if size is None or checksum is None else Fingerprint(size, checksum)
    stored = StoredFile(locate(reference), reference.xcom, known)
    try:
        with _opened(stored, known) as file:
            try:
                content = compression.wrap(reference.compression, file, "rb") if reference.compression else file
                return _BY_FORMAT[reference.format](content, limit)
            except (ImportError, SettingError) as missing_library:
                return Preview(note=str(missing_library))
    except _OverBudgetError:
        return Preview(note=f"A preview would have to read more than {MAX_READ_BYTES >> 20} MiB of this file.")
    except RecursionError:
        return Preview(note="The value is nested too deeply to show.")
    except (XComFileError, SettingError):
        raise
    except FileNotFoundError as error:
        raise stored.damaged("the file is missing") from error
    except Exception as error:
        raise stored.damaged(store.describe(error)) from error


def column_types(reference: Reference) -> list[tuple[str, str]] | None:
    """Return the columns' names and DuckDB types, or None where the writer recorded none."""
    columns = FileSource(reference).columns
    return None if columns is None else [(name, type_name(shape)) for name, shape in columns.items()]


class _OverBudgetError(Exception):
    pass


class _Budgeted(io.RawIOBase):
    """Refuses to read more than ``MAX_READ_BYTES`` in all, whatever a parser asks for."""

    def __init__(self, file: Any) -> None:
        self._file, self._left = file, MAX_READ_BYTES

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._file.seek(offset, whence)
        return int(self._file.tell())

    def readinto(self, buffer: Any) -> int:
        if len(buffer) > self._left:
            raise _OverBudgetError
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        self._left -= len(data)
        return len(data)


@contextmanager
def _opened(stored: StoredFile, known: Fingerprint | None) -> Iterator[BinaryIO]:
    if known and known.size <= _VERIFIED_BYTES:
        yield io.BytesIO(stored.read())
        return
    fs, path = resolve(stored.location)
    # fsspec's own cache would read far ahead.
    with fs.open(path, "rb", cache_type="none") as opened:
        file = io.BufferedReader(_Budgeted(opened), _REQUEST_BYTES)
        if known and (found := file.seek(0, io.SEEK_END)) != known.size:
            raise stored.damaged(f"it has {found:,} bytes, and {known.size:,} were written")
        file.seek(0)
        yield file


def _cut(text: str) -> str:
    short = text if len(text) <= MAX_CELL_CHARACTERS else text[: MAX_CELL_CHARACTERS - 1] + "…"
    # JSON can spell half of a surrogate pair, which no output can encode.
    return short.encode(errors="backslashreplace").decode()


def _table(names: Sequence[str], rows: list[list[Cell]], width: int = 0, note: str | None = None) -> Preview:
    narrowed = f"Showing {len(names):,} of {width:,} columns." if width > len(names) else None
    return Preview(list(map(_cut, names)), rows, " ".join(filter(None, (note, narrowed))) or None)


def _read(file: BinaryIO, count: int) -> bytes:
    """Decompressors may give less than they are asked for."""
    data = bytearray()
    while len(data) < count and (piece := file.read(count - len(data))):
        data += piece
    return bytes(data)


def _decoded(start: bytes) -> str:
    """Decode UTF-8 that may stop in the middle of a character."""
    return codecs.getincrementaldecoder("utf-8")().decode(start)


# JSON

_SPACE = re.compile(r"[ \t\r\n]*")
# Used to find where a value ends. Converting numbers would only cost time, and fail on very long ones.
_skip = json.JSONDecoder(parse_int=len, parse_float=len, parse_constant=len).raw_decode


class _JsonText:
    """Walks the start of a JSON file, and gives values in the file's own spelling."""

    def __init__(self, text: str, *, is_whole: bool) -> None:
        self._text, self._is_whole, self._at = text, is_whole, 0
        self.ran_out = False

    def lines(self) -> Iterator[str]:
        while self._peek():
            yield self._value()

    def document(self) -> Iterator[str]:
        if self._peek() == "[":
            yield from (self._value() for _ in self._entries("]"))
        else:
            yield self._value()

    def fields(self) -> Iterator[tuple[str, str]]:
        for _ in self._entries("}"):
            name = self._value()
            if self._take(":") and self._peek():
                yield json.loads(name), self._value()

    def _entries(self, closer: str) -> Iterator[None]:
        self._at += 1
        more = self._peek() != closer
        while more and self._peek():
            yield
            more = self._take("," + closer) == ","
        if more and self._is_whole:
            raise ValueError("the JSON ends early")

    def _peek(self) -> str:
        space = _SPACE.match(self._text, self._at)
        self._at = space.end() if space else self._at
        self.ran_out = self._at == len(self._text) and not self._is_whole
        return self._text[self._at : self._at + 1]

    def _take(self, expected: str) -> str:
        found = self._peek()
        if not self.ran_out and not (found and found in expected):
            raise ValueError(f"the JSON lacks {' or '.join(map(repr, expected))} at character {self._at}")
        self._at += len(found)
        return found

    def _value(self) -> str:
        """Return the next value, or as much of it as there is."""
        start = self._at
        try:
            self._at = _skip(self._text, start)[1]
        except json.JSONDecodeError as error:
            # An error is placed at the start of its token, and -Infinity is the longest but for text.
            at_the_end = error.msg.startswith("Unterminated") or error.pos + len("-Infinity") >= len(self._text)
            if self._is_whole or not at_the_end:
                raise
            self._at = len(self._text)
        spelled = self._text[start : self._at]
        self._peek()
        return spelled


def _json(file: BinaryIO, limit: int, items_of: Callable[[_JsonText], Iterator[str]]) -> Preview:
    data = b""
    for size in _JSON_BYTES:
        data += _read(file, size - len(data))
        text = _JsonText(_decoded(data), is_whole=len(data) < size)
        items = list(islice(items_of(text), limit))
        if not text.ran_out:
            break
    # Only the last item can be a part of one.
    pairs = [(item, not (text.ran_out and n == len(items))) for n, item in enumerate(items, 1)]
    note = _TOO_LONG if text.ran_out else None
    if {item[:1] for item in items} - {"n"} != {"{"}:
        return _table(["value"] if items else [], [[_json_cell(*pair)] for pair in pairs], note=note)
    records = [_json_record(*pair) for pair in pairs]
    names = list(dict.fromkeys(chain.from_iterable(records)))
    shown = names[:MAX_COLUMNS]
    return _table(shown, [[record.get(name) for name in shown] for record in records], len(names), note)


def _json_record(spelled: str, is_whole: bool) -> dict[str, Cell]:
    if not spelled.startswith("{"):
        return {}
    text = _JsonText(spelled, is_whole=is_whole)
    return {name: _json_cell(value, not text.ran_out) for name, value in text.fields()}


def _json_cell(spelled: str, is_whole: bool) -> Cell:
    if is_whole:
        return None if spelled == "null" else _cut(json.loads(spelled) if spelled.startswith('"') else spelled)
    if spelled.startswith('"'):
        # Keep whole characters and escapes only, so that the text can be closed and read.
        start = re.match(rf'"(?:[^"\\]|\\u.{{4}}|\\[^u]){{0,{2 * MAX_CELL_CHARACTERS}}}', spelled)
        spelled = json.loads(f'{start[0]}"') if start else ""
    return _cut(spelled + "…")


# Parquet


def _parquet(file: BinaryIO, limit: int) -> Preview:
    """Read column by column: each starts with a page of its own, and the pages of a wide file add up."""
    parquet = library("pyarrow.parquet", "pyarrow").ParquetFile(file, pre_buffer=False, buffer_size=_REQUEST_BYTES)
    names: list[str] = parquet.schema_arrow.names
    too_large = _columns_with_huge_pages(parquet.metadata, limit)
    shown, columns, note = [], [], None
    for position, name in enumerate(names[:MAX_COLUMNS]):
        try:
            if any(path == name or path.startswith(f"{name}.") for path in too_large):
                raise _OverBudgetError
            columns.append(list(islice(_parquet_cells(parquet, name, names[:position].count(name)), limit)))
            shown.append(name)
        except _OverBudgetError:
            note = "The other columns would take too much reading."
    return _table(shown, list(map(list, zip(*columns, strict=True))), len(names), note)


def _columns_with_huge_pages(metadata: Any, limit: int) -> set[str]:
    """A page is unpacked whole, and few bytes in the store can be very many in memory."""
    found, rows = set(), 0
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        if rows >= limit:
            break
        rows += group.num_rows
        share = min(1, _VALUES_PER_PAGE / max(group.num_rows, 1))
        for chunk in map(group.column, range(group.num_columns)):
            if chunk.total_uncompressed_size * share > _MAX_PAGE_BYTES:
                found.add(chunk.path_in_schema)
    return found


def _parquet_cells(parquet: Any, name: str, occurrence: int) -> Iterator[Cell]:
    for group in range(parquet.num_row_groups):
        # One row at a time, as a dictionary can repeat one long text in all of them.
        for batch in parquet.iter_batches(1, [group], [name], use_threads=False):
            cell = batch.column(batch.schema.get_all_field_indices(name)[occurrence])[0]
            yield _cut(_start_of(_arrow_text(cell, nested=False))) if cell.is_valid else None


def _start_of(pieces: Iterable[str]) -> str:
    text = ""
    for piece in pieces:
        if len(text := text + piece) > MAX_CELL_CHARACTERS:
            break
    return text


def _arrow_text(cell: Any, *, nested: bool = True) -> Iterator[str]:
    pa = library("pyarrow", "pyarrow")
    if not cell.is_valid:
        yield "null"
    elif isinstance(cell, pa.UuidScalar):
        yield str(cell.as_py())
    elif isinstance(cell, pa.DictionaryScalar | pa.ExtensionScalar):
        yield from _arrow_text(cell.value, nested=nested)
    elif isinstance(cell, pa.StructScalar):
        yield "{"
        for n, member in enumerate(cell.type):
            yield f"{',' * bool(n)}{json.dumps(member.name, ensure_ascii=False)}:"
            yield from _arrow_text(cell[n])
        yield "}"
    elif isinstance(cell, pa.ListScalar):
        yield "["
        for n, item in enumerate(cell.values):
            yield "," * bool(n)
            yield from _arrow_text(item)
        yield "]"
    elif isinstance(cell, pa.BinaryScalar):
        start = bytes(memoryview(cell.as_buffer())[: 4 * (MAX_CELL_CHARACTERS + 1)])
        text = _decoded(start) if isinstance(cell, pa.StringScalar) else f"0x{start.hex()}"
        yield json.dumps(text, ensure_ascii=False) if nested else text
    else:
        # Arrow's own text keeps nanoseconds, and a float32's few digits. Python's values would not.
        unit = f" {cell.type.unit}" if pa.types.is_duration(cell.type) else ""
        yield cell.cast(pa.string()).as_py() + unit


# NumPy


def _npy(file: BinaryIO, limit: int) -> Preview:
    """Show the first axis as rows, and the other axes and any fields as columns."""
    numpy = library("numpy", "numpy")
    dtype, shape, is_fortran = _npy_header(numpy, file)
    if dtype.hasobject:
        return Preview(note="The array holds pickled objects, which are never loaded.")
    if dtype.itemsize > _REQUEST_BYTES:
        return Preview(note="The array's items are too long to show.")
    fields, width = dtype.names or ("",), math.prod(shape[1:])
    places = [numpy.unravel_index(n, shape[1:]) for n in range(min(width, max(1, MAX_COLUMNS // len(fields))))]
    height, data_start = min(limit, shape[0]), file.tell()
    indexes = [(row, *place) for row in range(height) for place in places]
    positions = [int(numpy.ravel_multi_index(index, shape, order="F" if is_fortran else "C")) for index in indexes]
    items, note = {}, None
    try:
        for position in sorted(positions):
            file.seek(data_start + position * dtype.itemsize)
            item = numpy.ndarray((), dtype, file.read(dtype.itemsize))[()]
            items[position] = [_cut(str(item[name] if name else item)) for name in fields[:MAX_COLUMNS]]
    except _OverBudgetError:
        note = _TOO_LONG
    by_row = (positions[row * len(places) : (row + 1) * len(places)] for row in range(height))
    rows: list[list[Cell]] = [
        [cell for position in row for cell in items[position]] for row in by_row if items.keys() >= set(row)
    ]
    labels = [",".join(map(str, place)) for place in places]
    names = [f"{label} {name}".strip() or "value" for label in labels for name in fields[:MAX_COLUMNS]]
    return _table(names, rows, width * len(fields), note)


def _npy_header(numpy: Any, file: BinaryIO) -> tuple[Any, tuple[int, ...], bool]:
    # NumPy has no public reader for version 3 headers, which hold field names outside Latin-1.
    version, _ = numpy.lib.format.read_magic(file)
    length = int.from_bytes(file.read(2 if version == 1 else 4), "little")
    if length > _REQUEST_BYTES:
        raise ValueError(f"its header has {length:,} bytes")
    header = ast.literal_eval(file.read(length).decode("utf-8" if version >= 3 else "latin-1"))
    return numpy.lib.format.descr_to_dtype(header["descr"]), header["shape"] or (1,), header["fortran_order"]


# Bytes and files


def _raw(file: BinaryIO, limit: int) -> Preview:
    """Show text by lines, and anything else in hexadecimal."""
    data = _read(file, _REQUEST_BYTES)
    is_whole = len(data) < _REQUEST_BYTES
    try:
        text = data.decode() if is_whole else _decoded(data) + "…"
    except UnicodeDecodeError:
        text = None
    rows: list[list[Cell]]
    if text is None or "\0" in text:
        names, starts = ["offset", "bytes"], range(0, len(data), _HEX_ROW_BYTES)[:limit]
        rows = [[f"{start:08x}", data[start : start + _HEX_ROW_BYTES].hex(" ")] for start in starts]
    else:
        names, rows = ["line"], [[_cut(line)] for line in text.splitlines()[:limit]]
    return _table(names, rows, note=None if is_whole or len(rows) == limit else _TOO_LONG)


_BY_FORMAT: dict[str, Callable[[BinaryIO, int], Preview]] = {
    "json": lambda file, limit: _json(file, limit, _JsonText.document),
    "jsonl": lambda file, limit: _json(file, limit, _JsonText.lines),
    "parquet": _parquet,
    "npy": _npy,
    "bytes": _raw,
    "file": _raw,
}
