"""What a preview is: a small table of short text, and what was left out of it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from airflow.providers.common.io_xcom.reference import Reference

MAX_CELL_CHARACTERS = 200
MAX_EXPANDED_CHARACTERS = 2000
MAX_COLUMNS = 100
TOO_LONG = "The rows are too long to show more of them."

# A null, a text, or something nested: its compact JSON, in which each bracket and comma is a piece of its own.
Content = str | Iterator[str] | None


class Asked(NamedTuple):
    reference: Reference
    limit: int
    part_names: Mapping[str, str]
    """What to show in place of the paths of nested parts."""


@dataclass(frozen=True)
class Preview:
    columns: list[str] = field(default_factory=list)
    rows: list[list[str | None]] = field(default_factory=list)
    """Cell text, with None for a null. Text that was cut ends in an ellipsis."""
    note: str | None = None
    """Why there is no preview, or less of one than was asked for."""
    extent: str | None = field(default=None, compare=False)
    """How much of the value this is."""
    expanded: list[tuple[int, int, str]] = field(default_factory=list, compare=False)
    """The row, the column and a longer, indented text of each cell that is nested or was cut."""
    tree: list[str] | None = field(default=None, compare=False)
    """A document as indented lines, which say more than its one row."""


def cut(text: str, length: int = MAX_CELL_CHARACTERS) -> str:
    short = text if len(text) <= length else text[: length - 1] + "…"
    # JSON can spell half of a surrogate pair, which no output can encode.
    return short.encode(errors="backslashreplace").decode()


def extent_of(shown: int, total: int | None, noun: str = "row") -> str:
    """With no total, the file goes on past what was read."""
    nouns = noun if (shown if total is None else total) == 1 else f"{noun}s"
    if total is None:
        return f"First {shown:,} {nouns}. The file has more."
    return f"First {shown:,} of {total:,} {nouns}." if shown < total else f"{total:,} {nouns}."


def table(
    names: Sequence[str], contents: Iterable[Iterable[Content]], extent: str, width: int = 0, note: str | None = None
) -> Preview:
    texts = [list(map(_short_and_long, row)) for row in contents]
    narrowed = f"Showing {len(names):,} of {width:,} columns." if width > len(names) else None
    return Preview(
        columns=list(map(cut, names)),
        rows=[[short for short, _ in row] for row in texts],
        note=" ".join(filter(None, (note, narrowed))) or None,
        extent=extent,
        expanded=[
            (row, column, long)
            for row, cells in enumerate(texts)
            for column, (short, long) in enumerate(cells)
            if long and long != short
        ],
    )


def start_of(pieces: Iterable[str]) -> Iterator[str]:
    """Take as many pieces as an expanded cell shows, and take them now."""
    taken: list[str] = []
    room = MAX_EXPANDED_CHARACTERS
    for piece in pieces:
        if room < 0:
            return iter([*taken, "…"])
        taken.append(piece)
        room -= len(piece)
    return iter(taken)


def indented(pieces: Iterable[str]) -> Iterator[str]:
    """Lay out the pieces of something nested, one entry to a line."""
    depth, line, previous = 0, "", ""
    for piece in pieces:
        opened, closes = previous in ("{", "["), piece in ("}", "]")
        if previous == "," or opened != closes:
            yield line
            depth += opened - closes
            line = "  " * depth
        line += f"{cut(piece, MAX_EXPANDED_CHARACTERS)}{' ' * piece.endswith(':')}"
        previous = piece
    yield line


def _short_and_long(content: Content) -> tuple[str | None, str | None]:
    if content is None:
        return None, None
    if isinstance(content, str):
        return cut(content), cut(content, MAX_EXPANDED_CHARACTERS)
    pieces = list(start_of(content))
    return cut("".join(pieces)), cut("\n".join(indented(pieces)), 4 * MAX_EXPANDED_CHARACTERS)
