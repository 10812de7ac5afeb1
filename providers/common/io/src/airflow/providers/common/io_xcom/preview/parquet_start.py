"""The first rows of a Parquet file."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, BinaryIO

from airflow.providers.common.io_xcom.formats.base import library
from airflow.providers.common.io_xcom.preview.bounded import REQUEST_BYTES, OverBudgetError, decoded
from airflow.providers.common.io_xcom.preview.cells import MAX_CELL_CHARACTERS, MAX_COLUMNS, Cell, Preview, cut, table

_MAX_PAGE_BYTES = 64 * 2**20
# Arrow looks at the size of a Parquet page only after this many values.
_VALUES_PER_PAGE = 1024


def first_rows(file: BinaryIO, limit: int) -> Preview:
    """Read column by column: each starts with a page of its own, and the pages of a wide file add up."""
    parquet = library("pyarrow.parquet", "pyarrow").ParquetFile(file, pre_buffer=False, buffer_size=REQUEST_BYTES)
    names: list[str] = parquet.schema_arrow.names
    too_large = _columns_with_huge_pages(parquet.metadata, limit)
    shown, columns, note = [], [], None
    for position, name in enumerate(names[:MAX_COLUMNS]):
        try:
            if any(path == name or path.startswith(f"{name}.") for path in too_large):
                raise OverBudgetError
            columns.append(list(islice(_parquet_cells(parquet, name, names[:position].count(name)), limit)))
            shown.append(name)
        except OverBudgetError:
            note = "The other columns would take too much reading."
    return table(shown, list(map(list, zip(*columns, strict=True))), len(names), note)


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
            yield cut(_start_of(_arrow_text(cell, nested=False))) if cell.is_valid else None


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
        text = decoded(start) if isinstance(cell, pa.StringScalar) else f"0x{start.hex()}"
        yield json.dumps(text, ensure_ascii=False) if nested else text
    else:
        # Arrow's own text keeps nanoseconds, and a float32's few digits. Python's values would not.
        unit = f" {cell.type.unit}" if pa.types.is_duration(cell.type) else ""
        yield cell.cast(pa.string()).as_py() + unit
