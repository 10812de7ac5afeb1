"""What a preview is: a small table of short text."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

MAX_CELL_CHARACTERS = 200
MAX_COLUMNS = 100
TOO_LONG = "The rows are too long to show more of them."

Cell = str | None


@dataclass(frozen=True)
class Preview:
    columns: list[str] = field(default_factory=list)
    rows: list[list[Cell]] = field(default_factory=list)
    """Cell text, with None for a null. Text that was cut ends in an ellipsis."""
    note: str | None = None
    """Why there is no preview, or less of one than was asked for."""


def cut(text: str) -> str:
    short = text if len(text) <= MAX_CELL_CHARACTERS else text[: MAX_CELL_CHARACTERS - 1] + "…"
    # JSON can spell half of a surrogate pair, which no output can encode.
    return short.encode(errors="backslashreplace").decode()


def table(names: Sequence[str], rows: list[list[Cell]], width: int = 0, note: str | None = None) -> Preview:
    narrowed = f"Showing {len(names):,} of {width:,} columns." if width > len(names) else None
    return Preview(list(map(cut, names)), rows, " ".join(filter(None, (note, narrowed))) or None)
