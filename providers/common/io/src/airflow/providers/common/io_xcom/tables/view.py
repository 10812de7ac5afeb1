"""The one table view of XComs, which SQL, frames and loads all render. It knows no engine."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from airflow.providers.common.io_xcom.exact import shapes
from airflow.providers.common.io_xcom.exact.shapes import Shape
from airflow.providers.common.io_xcom.reference import Reference, XComId
from airflow.providers.common.io_xcom.tables.pieces import Copy, Piece, pieces_of, with_nan_as_null
from airflow.providers.common.io_xcom.values.source import FileSource

# A list picks and orders. A mapping gives types, and adds the columns that no row has. Both name the cells of tuples.
Columns = Sequence[str] | Mapping[str, str] | None

_SHOWN = 20


@dataclass(frozen=True)
class View:
    pieces: list[Piece]
    """Those that have rows, in order. One that lacks a column, or has no values in it, gives nulls."""
    columns: dict[str, Shape]
    """What a reader sees, in order. No shape here is a way to hold another, or valueless."""
    types: dict[str, str]
    """The types that the user asked for, as written, by column."""
    index_column: str | None
    """The column that holds each piece's ``xcom.map_index``."""
    owner: str
    """What to call the table in an error."""


def view_of(
    xcoms_and_rows: Sequence[tuple[XComId, Any]],
    columns: Columns = None,
    index_column: str | None = None,
    *,
    source_of: Callable[[Reference], FileSource] = FileSource,
    copy: Copy | None = None,
) -> View:
    """A row may also be a ``Reference``. Without ``copy``, a file that must be written anew is held in memory."""
    asked = _asked(columns)
    pieces = pieces_of(xcoms_and_rows, [name for name in asked if name != index_column], source_of, copy)
    owner = str(pieces[0].xcom._replace(map_index=-1) if len(pieces) > 1 else pieces[0].xcom) if pieces else "The table"
    found = _merged(pieces)
    if mixed := {name for name, shape in found.items() if shape == shapes.MIXED}:
        pieces = [with_nan_as_null(piece, mixed, copy) for piece in pieces]
        found = _merged(pieces)
    with_rows = [piece for piece in pieces if piece.rows]
    if index_column is not None:
        if index_column in found:
            raise ValueError(f"{owner} already has a column {index_column!r}. Give index_column another name.")
        found[index_column] = "int32"
    spellings = {name.lower(): name for name in found}
    names = [name if name in found else spellings.get(name.strip().lower(), name) for name in asked]
    if len(set(names)) < len(names):
        raise ValueError(f"columns= names {max(names, key=names.count)!r} twice. Name each column once.")
    if isinstance(columns, Mapping):
        types = dict(zip(names, columns.values(), strict=True))
        return View(with_rows, _picked(found, [*found, *names]), types, index_column, owner)
    if with_rows and (absent := [name for name in names if name not in found]):
        raise _absent(owner, absent[0], list(found))
    last = [] if index_column is None else [index_column]
    return View(with_rows, _picked(found, names + last) if names else found, {}, index_column, owner)


def _asked(columns: Columns) -> list[str]:
    names = [] if columns is None else list(columns)
    if isinstance(columns, str) or not all(isinstance(name, str) for name in names):
        raise TypeError(f"columns= is {columns!r}. Give a list of names, or a mapping of names to types.")
    return names


def _merged(pieces: Iterable[Piece]) -> dict[str, Shape]:
    """Columns stand in the order in which they were first seen. One without values yields to any that has some."""
    merged: dict[str, Shape] = {}
    for piece in pieces:
        seen = {name: shapes.seen(shape) for name, shape in piece.columns.items()}
        if not piece.rows:
            seen = {name: shapes.Valueless(shapes.declared(shape)) for name, shape in seen.items()}
        if seen != merged:
            merged = shapes.merge_rows(merged, seen)
    return {name: shapes.declared(shape) for name, shape in merged.items()}


def _picked(found: dict[str, Shape], names: list[str]) -> dict[str, Shape]:
    return {name: found.get(name, shapes.NULL) for name in names}


def _absent(owner: str, name: str, known: list[str]) -> ValueError:
    listed = ", ".join(map(repr, known[:_SHOWN])) + (", ..." if len(known) > _SHOWN else "")
    return ValueError(
        f"{owner} has no column {name!r}. It has {listed or 'none'}. For a column that the rows may lack, give"
        f" xcom_table its type, as in columns={{{name!r}: 'VARCHAR'}}."
    )
