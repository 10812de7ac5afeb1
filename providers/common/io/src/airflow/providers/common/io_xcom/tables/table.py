"""The table view as a DuckDB table expression, with the types that the writers saw."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec

from airflow.providers.common.io_xcom.exact import shapes
from airflow.providers.common.io_xcom.reference import Reference, XComId
from airflow.providers.common.io_xcom.storage.overlap import overlapped
from airflow.providers.common.io_xcom.tables.duckdb_cells import Column
from airflow.providers.common.io_xcom.tables.duckdb_types import checked_type, is_known, unusable_names
from airflow.providers.common.io_xcom.tables.pieces import Copy, Piece
from airflow.providers.common.io_xcom.tables.text import file_literal, identifier, literal, sealed
from airflow.providers.common.io_xcom.tables.view import Columns, View, view_of

_DEFAULT_OBJECT_BYTES = 16 * 2**20
# SQL is logged and stored, so it holds no more of the rows themselves than this.
_MAX_INLINE_BYTES = 2048
_JSON_FORMATS = {"array": "array", "lines": "newline_delimited", "object": "unstructured"}
# A query over no rows can only fail on a column that nobody named, and DuckDB's error then shows this one.
_NO_COLUMNS = "no rows: pass columns= to xcom_table"
_FILE = "xcom file name"


def table_expression(
    xcoms_and_rows: Sequence[tuple[XComId, Any]],
    columns: Columns = None,
    index_column: str | None = None,
    *,
    copy: Copy | None = None,
) -> str:
    """Without ``copy``, small values are all written into the SQL, and a file that needs a copy is an error."""
    view = view_of(xcoms_and_rows, columns, index_column, copy=copy or _no_copy)
    _check_columns(view)
    # DuckDB would take a JSON Lines file that was cut at a line's end for a whole one.
    overlapped(lambda source: source.file.check_size(), [piece.source for piece in view.pieces if piece.source])
    groups: defaultdict[Any, list[Piece]] = defaultdict(list)
    for piece in view.pieces:
        groups[_read_together(piece)].append(piece)
    table = _Table(view, copy)
    selects = list(map(table.select, groups.values()))
    if len(selects) != 1:
        selects.insert(0, table.without_rows())
    return sealed(f"({' UNION ALL '.join(selects)})")


def _no_copy(xcom: XComId, _value: Callable[[], Any]) -> Reference:
    raise ValueError(f"{xcom} has no exact record of its columns, so SQL reads a copy. Use xcom_table in a task.")


def _check_columns(view: View) -> None:
    for names in (view.columns, *(piece.columns for piece in view.pieces if piece.is_parquet)):
        if clash := unusable_names(names):
            raise ValueError(
                f"{view.owner} has the column names {' and '.join(map(repr, clash))}. DuckDB ignores case in names,"
                " and allows no empty name and no NUL. Rename the column in the task that pushes it."
            )
    held = {(name, scalar) for piece in view.pieces for name, scalar in _scalars_with_values(piece)}
    for name, scalar in sorted(pair for pair in held if pair[0] in view.columns):
        if not is_known(scalar):
            raise ValueError(
                f"{view.owner} has values of type {scalar} in column {name!r}, which DuckDB cannot read exactly."
                " Convert them in the task that pushes them, or leave the column out with columns=[...]."
            )
        if scalar == "interval_ns" and name not in view.types:
            raise ValueError(
                f"{view.owner} has durations with nanoseconds in column {name!r}, and DuckDB's end at microseconds."
                f" Round them in the task that pushes them, or cut them with columns={{{name!r}: 'INTERVAL'}}."
            )


def _scalars_with_values(piece: Piece) -> Iterator[tuple[str, str]]:
    for name, shape in piece.columns.items():
        if not shapes.has_no_values(shape):
            yield from ((name, scalar) for scalar in shapes.scalars_in(shape))


def _read_together(piece: Piece) -> Any:
    if piece.source is None:
        return None
    if piece.is_parquet:
        # Integers of every range read alike.
        return re.sub(r"(?<=: )'int(16|32|54|64)'", "int", repr(piece.columns))
    if (compression := piece.source.reference.compression) not in (None, "gzip", "zstd"):
        raise ValueError(
            f"{piece.xcom} is compressed with {compression}, which DuckDB cannot read. Set [common.io]"
            " xcom_objectstorage_compression to gzip or zstd, and clear the task to push it again."
        )
    return piece.layout


class _Table:
    def __init__(self, view: View, copy: Copy | None) -> None:
        chosen = {name: checked_type(name, text) for name, text in view.types.items()}
        columns = view.columns or {_NO_COLUMNS: shapes.NULL}
        self._columns = {name: Column(shape, chosen.get(name)) for name, shape in columns.items()}
        self._index, self._copy = view.index_column, copy

    def without_rows(self) -> str:
        return f"({_select({name: f'NULL::{column.type}' for name, column in self._columns.items()})} LIMIT 0)"

    def select(self, group: list[Piece]) -> str:
        if group[0].source is None:
            return f"{_select(self._json_cells())} FROM {self._small_values(group)}"
        references = [piece.source.reference for piece in group if piece.source]
        options = f", filename = {literal(_FILE)}" * bool(self._index)
        if group[0].is_parquet:
            held = group[0].columns
            cells = {
                name: column.from_parquet(identifier(name), held.get(name, shapes.NULL))
                for name, column in self._columns.items()
            }
            # Parquet's statistics leave NaN out, and DuckDB would answer from them.
            options += ", can_have_nan = true" * (shapes.DOUBLE in shapes.scalars_in(held))
            source = f"read_parquet({_files(references)}{options}{', union_by_name = true' * (len(group) > 1)})"
        else:
            cells, source = self._json_cells(), self._read_json(references, group[0].layout, options)
        if self._index:
            cells[self._index] = f'"xcom index"::{self._columns[self._index].type}'
            names = (literal(reference.path.rpartition("/")[2]) for reference in references)
            pairs = ", ".join(f"({name}, {piece.xcom.map_index})" for name, piece in zip(names, group, strict=True))
            source += f' JOIN (VALUES {pairs}) indexes("xcom file", "xcom index")'
            source += f' ON "xcom file" = parse_filename({identifier(_FILE)})'
        return f"{_select(cells)} FROM {source}"

    def _json_cells(self) -> dict[str, str]:
        return {name: column.from_json(identifier(name)) for name, column in self._columns.items()}

    def _read_json(self, references: list[Reference], layout: str, options: str = "") -> str:
        if (longest := max(ref.row_bytes or ref.size or 0 for ref in references)) >= _DEFAULT_OBJECT_BYTES:
            options += f", maximum_object_size = {longest + 1}"
        types = ", ".join(f"{literal(name)}: {literal(column.json_type)}" for name, column in self._columns.items())
        options += f", format = '{_JSON_FORMATS[layout]}', records = true, columns = {{{types}}}"
        return f"read_json({_files(references)}{options})"

    def _small_values(self, group: list[Piece]) -> str:
        rows = b"[%s]" % b",".join(map(self._records, group))
        if self._copy and len(rows) > _MAX_INLINE_BYTES:
            return self._read_json([self._copy(group[0].xcom, lambda: rows)], "array")
        structure = json.dumps([{name: column.json_type for name, column in self._columns.items()}], ensure_ascii=False)
        return f"(SELECT unnest(from_json({literal(rows.decode())}, {literal(structure)}), max_depth := 2))"

    def _records(self, piece: Piece) -> bytes:
        if not self._index:
            return piece.data[1:-1]
        index = msgspec.json.encode({self._index: piece.xcom.map_index})
        rows = map(bytes, msgspec.json.decode(piece.data, type=list[msgspec.Raw]))
        return b",".join(index[:-1] + b"," + row[1:] if row.startswith(b'{"') else index for row in rows)


def _files(references: list[Reference]) -> str:
    urls = [file_literal(reference.path) for reference in references]
    # A base path such as /data/env=prod would otherwise add a column.
    return (urls[0] if len(urls) == 1 else f"[{', '.join(urls)}]") + ", hive_partitioning = false"


def _select(cells: dict[str, str]) -> str:
    return "SELECT " + ", ".join(
        cell if cell == identifier(name) else f"{cell} AS {identifier(name)}" for name, cell in cells.items()
    )
