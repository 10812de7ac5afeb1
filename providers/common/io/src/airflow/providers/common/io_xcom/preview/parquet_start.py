"""The first rows of a Parquet file."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any, BinaryIO

from airflow.providers.common.io_xcom.formats.base import library
from airflow.providers.common.io_xcom.preview import cells
from airflow.providers.common.io_xcom.preview.bounded import REQUEST_BYTES, OverBudgetError, decoded
from airflow.providers.common.io_xcom.preview.cells import MAX_COLUMNS, MAX_EXPANDED_CHARACTERS, Asked, Content, Preview

_MAX_PAGE_BYTES = 64 * 2**20
# Arrow looks at the size of a Parquet page only after this many values.
_VALUES_PER_PAGE = 1024


def first_rows(file: BinaryIO, asked: Asked) -> Preview:
    """Read column by column: each starts with a page of its own, and the pages of a wide file add up."""
    parquet = library("pyarrow.parquet", "pyarrow").ParquetFile(file, pre_buffer=False, buffer_size=REQUEST_BYTES)
    names: list[str] = parquet.schema_arrow.names
    # pandas keeps a frame's index in the file's last columns.
    index = (parquet.schema_arrow.pandas_metadata or {}).get("index_columns", [])
    too_large = _columns_with_huge_pages(parquet.metadata, asked.limit)
    shown, columns, note = [], [], None
    for position, name in sorted(enumerate(names), key=lambda column: column[1] not in index)[:MAX_COLUMNS]:
        try:
            if any(path == name or path.startswith(f"{name}.") for path in too_large):
                raise OverBudgetError
            columns.append(list(islice(_parquet_cells(parquet, name, names[:position].count(name)), asked.limit)))
            shown.append("(index)" if name in index and name.startswith("__index_level_") else name)
        except OverBudgetError:
            note = "The other columns would take too much reading."
    rows = list(zip(*columns, strict=True))
    return cells.table(shown, rows, cells.extent_of(len(rows), parquet.metadata.num_rows), len(names), note)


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


def _parquet_cells(parquet: Any, name: str, occurrence: int) -> Iterator[Content]:
    for group in range(parquet.num_row_groups):
        # One row at a time, as a dictionary can repeat one long text in all of them.
        for batch in parquet.iter_batches(1, [group], [name], use_threads=False):
            cell = batch.column(batch.schema.get_all_field_indices(name)[occurrence])[0]
            pieces = list(cells.start_of(_arrow_text(cell, nested=False)))
            yield None if not cell.is_valid else iter(pieces) if len(pieces) > 1 else pieces[0]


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
            yield from "," * bool(n)
            yield f"{json.dumps(member.name, ensure_ascii=False)}:"
            yield from _arrow_text(cell[n])
        yield "}"
    elif isinstance(cell, pa.ListScalar):
        yield "["
        for n, item in enumerate(cell.values):
            yield from "," * bool(n)
            yield from _arrow_text(item)
        yield "]"
    elif isinstance(cell, pa.BinaryScalar):
        start = bytes(memoryview(cell.as_buffer())[: 4 * (MAX_EXPANDED_CHARACTERS + 1)])
        text = decoded(start) if isinstance(cell, pa.StringScalar) else f"0x{start.hex()}"
        yield json.dumps(text, ensure_ascii=False) if nested else text
    else:
        # Arrow's own text keeps nanoseconds, and a float32's few digits. Python's values would not.
        unit = f" {cell.type.unit}" if pa.types.is_duration(cell.type) else ""
        yield cell.cast(pa.string()).as_py() + unit
