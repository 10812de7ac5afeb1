"""The start of bytes or of a file."""

from __future__ import annotations

from typing import BinaryIO

from airflow.providers.common.io_xcom.preview.bounded import REQUEST_BYTES, decoded, read_up_to
from airflow.providers.common.io_xcom.preview.cells import TOO_LONG, Cell, Preview, cut, table

_HEX_ROW_BYTES = 16


def first_rows(file: BinaryIO, limit: int) -> Preview:
    """Show text by lines, and anything else in hexadecimal."""
    data = read_up_to(file, REQUEST_BYTES)
    is_whole = len(data) < REQUEST_BYTES
    try:
        text = data.decode() if is_whole else decoded(data) + "…"
    except UnicodeDecodeError:
        text = None
    rows: list[list[Cell]]
    if text is None or "\0" in text:
        names, starts = ["offset", "bytes"], range(0, len(data), _HEX_ROW_BYTES)[:limit]
        rows = [[f"{start:08x}", data[start : start + _HEX_ROW_BYTES].hex(" ")] for start in starts]
    else:
        names, rows = ["line"], [[cut(line)] for line in text.splitlines()[:limit]]
    return table(names, rows, note=None if is_whole or len(rows) == limit else TOO_LONG)
