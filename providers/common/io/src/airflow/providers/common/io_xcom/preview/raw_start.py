"""The start of bytes or of a file: a CSV as columns, other text by lines, and anything else in hexadecimal."""

from __future__ import annotations

import codecs
import csv
import io
from itertools import islice
from typing import BinaryIO

from airflow.providers.common.io_xcom.preview.bounded import read_up_to
from airflow.providers.common.io_xcom.preview.cells import MAX_COLUMNS, TOO_LONG, Asked, Preview, extent_of, table

# No field of this much text is too long for the csv module.
_START_BYTES = 128 * 2**10
_HEX_ROW_BYTES = 16
_DELIMITERS = ",;\t|"
_SAMPLE_ROWS = 50


def first_rows(file: BinaryIO, asked: Asked) -> Preview:
    data = read_up_to(file, _START_BYTES)
    is_whole = len(data) < _START_BYTES
    is_csv = asked.reference.path.lower().endswith((".csv", ".tsv"))
    text = codecs.getincrementaldecoder("utf-8-sig")("replace").decode(data, is_whole) + "…" * (not is_whole)
    # A CSV is worth showing with a few odd characters. In UTF-16 it has both kinds.
    if (all if is_csv else any)(odd in text for odd in "\0\ufffd"):
        return _hexadecimal(data, asked)
    if is_csv:
        return _columns(text, asked.limit, is_whole)
    lines = [[line.removesuffix("\n")] for line in io.StringIO(text, newline=None)]
    extent = extent_of(len(lines[: asked.limit]), len(lines) if is_whole else None, "line")
    return table(["line"], lines[: asked.limit], extent, note=_too_long(len(lines), asked.limit, is_whole))


def _hexadecimal(data: bytes, asked: Asked) -> Preview:
    shown = data[: asked.limit * _HEX_ROW_BYTES]
    starts = range(0, len(shown), _HEX_ROW_BYTES)
    rows = [[f"{start:08x}", shown[start : start + _HEX_ROW_BYTES].hex(" ")] for start in starts]
    size = len(data) if len(data) < _START_BYTES else None if asked.reference.compression else asked.reference.size
    return table(["offset", "bytes"], rows, f"{extent_of(len(shown), size, 'byte')} This is not UTF-8 text.")


def _columns(text: str, limit: int, is_whole: bool) -> Preview:
    def read(delimiter: str, count: int | None = None) -> list[list[str]]:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        return list(islice((row for row in reader if row not in ([], [""])), count))

    def agreement(delimiter: str) -> tuple[int, int]:
        """Count the rows that share a width. ``csv.Sniffer`` goes wrong on quotes and on decimal commas."""
        widths = [len(row) for row in read(delimiter, _SAMPLE_ROWS) if len(row) > 1]
        return max(((widths.count(width), width) for width in widths), default=(0, 0))

    names, *rows = read(max(_DELIMITERS, key=agreement)) or [[]]
    shown = rows[:limit]
    width = max(map(len, [names, *shown]))
    names, *shown = ((row + [""] * (width - len(row)))[:MAX_COLUMNS] for row in [names, *shown])
    notes = [_too_long(len(rows), limit, is_whole), "Bytes that are not UTF-8 show as \ufffd." * ("\ufffd" in text)]
    extent = extent_of(len(shown), len(rows) if is_whole else None)
    return table(names, shown, extent, width, " ".join(filter(None, notes)))


def _too_long(found: int, limit: int, is_whole: bool) -> str | None:
    return None if is_whole or found > limit else TOO_LONG
