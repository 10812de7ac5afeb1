"""A DuckDB table expression for any mix of XComs, with the types that their writers saw."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from airflow.providers.common.io_xcom.exact import shapes
from airflow.providers.common.io_xcom.exact.shapes import Shape
from airflow.providers.common.io_xcom.reference import XComId
from airflow.providers.common.io_xcom.tables.duckdb_types import type_name, unusable_names
from airflow.providers.common.io_xcom.tables.pieces import TO_INTERVAL, Piece, merged_columns, pieces_of
from airflow.providers.common.io_xcom.tables.text import file_literal, identifier, literal, sealed

_DEFAULT_OBJECT_BYTES = 16 * 2**20
_SCAN_EVERY_ROW = "sample_size = -1, maximum_sample_files = -1, map_inference_threshold = -1, union_by_name = true"
# A query over no rows can only fail on a column that nobody named, and DuckDB's error then shows this one.
_NO_COLUMNS = "no rows: pass columns= to xcom_table"


def table_expression(xcoms_and_rows: Sequence[tuple[XComId, Any]], overrides: Mapping[str, str] | None = None) -> str:
    pieces = pieces_of(xcoms_and_rows)
    table = _Table(pieces, overrides or {})
    groups: defaultdict[Any, list[Piece]] = defaultdict(list)
    for piece in pieces:
        if not piece.is_empty:
            groups[_read_together(piece)].append(piece)
    sources = [table.source(group) for group in groups.values()]
    if not sources:
        return sealed(table.without_rows())
    if len(sources) == 1:
        return sealed(sources[0])
    selects = [table.without_rows()] * bool(table.types) + sources
    return sealed(f"({' UNION ALL BY NAME '.join(f'FROM {source}' for source in selects)})")


def _read_together(piece: Piece) -> Any:
    reference = piece.reference
    if reference is None:
        return piece.columns is None
    if piece.is_parquet:
        # Integers of every range read alike.
        return re.sub(r"'int(16|32|54|64)'", "int", repr(piece.columns))
    if reference.compression not in (None, "gzip", "zstd"):
        raise ValueError(
            f"{piece.xcom} is compressed with {reference.compression}, which DuckDB cannot read. Set [common.io]"
            " xcom_objectstorage_compression to gzip or zstd, and clear the task to push it again."
        )
    return reference.format, reference.table, piece.columns is None


class _Table:
    def __init__(self, pieces: list[Piece], overrides: Mapping[str, str]) -> None:
        self._shapes = merged_columns(pieces)
        spellings = {name.lower(): name for name in self._shapes}
        self._overrides = {
            name if name in self._shapes else spellings.get(name.strip().lower(), name): _checked_type(name, text)
            for name, text in overrides.items()
        }
        self.types = {name: type_name(shape) for name, shape in self._shapes.items()} | self._overrides
        source = pieces[0].xcom if pieces else "columns="
        if clash := unusable_names(self.types):
            raise ValueError(
                f"{source} has the column names {' and '.join(map(repr, clash))}. DuckDB ignores case in names,"
                " and allows no empty name and no NUL. Rename the column in the task that pushes it."
            )
        for name, shape in self._shapes.items():
            if name not in self._overrides and shapes.MIXED_LONG_NUMBERS in repr(shape):
                raise ValueError(
                    f"{source} mixes long decimals with other values in column {name!r}, and DuckDB's JSON type"
                    f" would round them. Push one type, or choose with columns={{{name!r}: 'DECIMAL(38,10)'}}."
                )

    def without_rows(self) -> str:
        types = self.types or {_NO_COLUMNS: type_name(shapes.NULL)}
        return f"(SELECT {', '.join(f'NULL::{kind} AS {identifier(name)}' for name, kind in types.items())} LIMIT 0)"

    def source(self, group: list[Piece]) -> str:
        if group[0].reference is None:
            return self._from_rows(group)
        urls = [file_literal(piece.reference.path) for piece in group if piece.reference]
        files = urls[0] if len(urls) == 1 else f"[{', '.join(urls)}]"
        # A base path such as /data/env=prod would otherwise add a column.
        arguments = f"{files}, hive_partitioning = false"
        return self._from_parquet(arguments, group) if group[0].is_parquet else self._from_json(arguments, group)

    def _from_json(self, arguments: str, group: list[Piece]) -> str:
        references = [piece.reference for piece in group if piece.reference]
        layout = "array" if references[0].table == "rows" else "unstructured"
        arguments += f", format = '{'newline_delimited' if references[0].format == 'jsonl' else layout}'"
        if (longest := max(reference.row_bytes or 0 for reference in references)) >= _DEFAULT_OBJECT_BYTES:
            arguments += f", maximum_object_size = {longest + 1}"
        if group[0].columns is None:
            return self._overridden(f"read_json({arguments}, records = true, {_SCAN_EVERY_ROW})")
        types = self.types or {_NO_COLUMNS: type_name(shapes.NULL)}
        columns = ", ".join(f"{literal(name)}: {literal(kind)}" for name, kind in types.items())
        return f"read_json({arguments}, records = true, columns = {{{columns}}})"

    def _from_rows(self, group: list[Piece]) -> str:
        rows = literal(f"[{','.join(piece.json_array[1:-1] for piece in group)}]")
        if group[0].columns is None:
            return self._overridden(f"(SELECT unnest(from_json({rows}, json_structure({rows})), max_depth := 2))")
        # from_json gives NULL for a value that does not fit, so overrides are left to a cast, which raises.
        natural = {name: type_name(self._shapes.get(name, shapes.NULL)) for name in self.types or [_NO_COLUMNS]}
        structure = literal(json.dumps([natural], ensure_ascii=False))
        return self._overridden(f"(SELECT unnest(from_json({rows}, {structure}), max_depth := 2))")

    def _overridden(self, source: str) -> str:
        if not self._overrides:
            return source
        casts = (f"{identifier(name)}::{kind} AS {identifier(name)}" for name, kind in self._overrides.items())
        return f"(SELECT * REPLACE ({', '.join(casts)}) FROM {source})"

    def _from_parquet(self, arguments: str, group: list[Piece]) -> str:
        source = f"read_parquet({arguments}{', union_by_name = true' * (len(group) > 1)})"
        held = group[0].columns or {}
        expressions = {name: self._converted(name, held.get(name)) for name in self.types}
        if all(expression == identifier(name) for name, expression in expressions.items()):
            return source
        selected = ", ".join(f"{expression} AS {identifier(name)}" for name, expression in expressions.items())
        return f"(SELECT {selected} FROM {source})"

    def _converted(self, name: str, held: Shape | None) -> str:
        column, wanted = identifier(name), self.types[name]
        if held is None or held == shapes.NULL:
            return f"NULL::{wanted}"
        if convert := TO_INTERVAL.get(str(held)):
            column, held = f"{convert}({column})", "interval"
        if name in self._overrides:
            return f"{column}::{wanted}"
        if held == self._shapes[name] or (type_name(held) == wanted and "JSON" not in wanted):
            return column
        if "JSON" in wanted or "STRUCT" in wanted:
            # A cast would parse text as JSON, and refuses structs with no field in common.
            return f"from_json(to_json({column}), {literal(json.dumps(wanted))})"
        return f"{column}::{wanted}"


def _checked_type(name: str, text: str) -> str:
    """Let nothing but a type into the SQL."""
    bare = re.sub(r"\"(?:[^\"]|\"\")*\"|'(?:[^']|'')*'", "x", str(text).strip())
    count = 1
    well_formed = re.fullmatch(r"[\w\s,.()\[\]]+", bare) is not None
    while count:
        bare, count = re.subn(r"\([^()]*\)|\[\d*\]", "", bare)
    if not (well_formed and re.fullmatch(r"\w+(\s+(with|without|time|zone|precision|varying))*\s*", bare, re.I)):
        raise ValueError(f"columns= gives {text!r} for {name!r}. Give a DuckDB type, such as 'DECIMAL(18,2)'.")
    return text.strip()
