"""The parts of a table: what each XCom contributes, from its reference or from its small value."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from airflow.providers.common.io_xcom import inline
from airflow.providers.common.io_xcom.exact import shapes
from airflow.providers.common.io_xcom.exact.codec import Encoding
from airflow.providers.common.io_xcom.exact.shapes import Shape
from airflow.providers.common.io_xcom.reference import Reference, XComId
from airflow.providers.common.io_xcom.storage.overlap import overlapped
from airflow.providers.common.io_xcom.values.rows import reference_in
from airflow.providers.common.io_xcom.values.source import FileSource

# Parquet holds a duration as a bare count. An INTERVAL has no nanoseconds, so that count stays one.
TO_INTERVAL = {"duration[s]": "to_seconds", "duration[ms]": "to_milliseconds", "duration[us]": "to_microseconds"}


@dataclass(frozen=True)
class Piece:
    xcom: XComId
    columns: dict[str, Shape] | None
    """None when the writer did not record them."""
    is_empty: bool
    reference: Reference | None = None
    json_array: str = ""
    """The rows themselves, for a value in the database."""

    @property
    def is_parquet(self) -> bool:
        return self.reference is not None and self.reference.format == "parquet"


def pieces_of(xcoms_and_rows: Sequence[tuple[XComId, Any]]) -> list[Piece]:
    found = [(xcom, row, reference_in(row)) for xcom, row in xcoms_and_rows]
    if sum(bool(reference and (reference.sidecar or reference.reader == "stock")) for _, _, reference in found) > 1:
        return overlapped(lambda entry: _piece(*entry), found)
    return [_piece(*entry) for entry in found]


def merged_columns(pieces: Sequence[Piece]) -> dict[str, Shape]:
    """Parquet's columns keep their order. JSON's go by name, since PostgreSQL reorders the keys of a row."""
    merged: dict[str, Shape] = {}
    for piece in pieces:
        for name, shape in (piece.columns or {}).items():
            merged[name] = shapes.merge(
                merged.get(name, shapes.NULL), shapes.NULL if piece.is_empty else _in_sql(shape)
            )
    # An empty frame's types are often mere defaults, so they count only where no row says otherwise.
    for piece in pieces:
        for name, shape in (piece.columns or {}).items() if piece.is_empty else ():
            if merged[name] == shapes.NULL:
                merged[name] = _in_sql(shape)
    return merged if any(piece.is_parquet for piece in pieces) else _by_name(merged)


def _in_sql(shape: Shape) -> Shape:
    return "interval" if str(shape) in TO_INTERVAL else shape


def _by_name(shape: Any) -> Any:
    if isinstance(shape, dict):
        return {name: _by_name(shape[name]) for name in sorted(shape)}
    return [_by_name(shape[0])] if isinstance(shape, list) else shape


def _piece(xcom: XComId, row: Any, reference: Reference | None) -> Piece:
    if reference is None:
        encoding = Encoding()
        text = b"".join(encoding.value(inline.load(row))).decode()
        if encoding.table:
            array = f"[{text}]" if encoding.table == "row" else text
            return Piece(xcom, encoding.columns, encoding.rows == 0, json_array=array)
    elif (reference := _peeked(reference) if reference.reader == "stock" else reference).table:
        return Piece(xcom, FileSource(reference).columns, reference.rows == 0, reference)
    raise ValueError(
        f"{xcom} is no table. Push dicts (one, a list or a stream) or a frame, or read this value with"
        " xcom_path and a reader of your choice."
    )


def _peeked(reference: Reference) -> Reference:
    """The stock backend records nothing, so look at how its file begins."""
    with FileSource(reference).open() as file:
        start = file.read(8)
        if start.startswith(b"{"):
            size = len(start) + sum(map(len, iter(lambda: file.read(2**20), b"")))
            return replace(reference, table="row", rows=1, row_bytes=size)
    if re.match(rb"\[(\{|\]|null)", start):
        return replace(reference, table="rows", rows=0 if start == b"[]" else None)
    return reference
