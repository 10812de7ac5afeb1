"""Results go to standard output, and everything else to standard error.

Airflow's console would hold a million records at once, turn numbers into text, and take ``[brackets]`` as markup.
"""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, TypeVar

import yaml  # type: ignore[import-untyped, unused-ignore]

Record = dict[str, Any]
T = TypeVar("T")

FOR_PROGRAMS = ("json", "yaml")
_ROWS_MEASURED = 5000
_LONGEST_RULE = 40
_PROGRESS_SECONDS = 5


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def with_progress(items: Iterable[T], message: str) -> Iterator[T]:
    """Every few seconds, say the message with the count so far in place of ``{}``."""
    said_at = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() - said_at >= _PROGRESS_SECONDS:
            said_at = time.monotonic()
            say(message.format(f"{done:,}"))


def print_document(document: Any, style: str) -> None:
    if style == "json":
        print(json.dumps(document))
    else:
        print(yaml.dump(document, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper), sort_keys=False), end="")


def print_records(records: Iterable[Record], style: str) -> None:
    """Print as they come. In a table, fields whose names end in ``size`` get units."""
    rest = iter(records)
    first = next(rest, None)
    if first is None:
        print("[]" if style in FOR_PROGRAMS else "No data found")
    elif style == "json":
        print(f"[{json.dumps(first)}", end="")
        for record in rest:
            print(f",\n{json.dumps(record)}", end="")
        print("]")
    elif style == "yaml":
        for record in chain([first], rest):
            print_document([record], style)
    else:
        rows = ([_cell(name, value, style) for name, value in record.items()] for record in chain([first], rest))
        print_table(list(first), rows, style)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], style: str) -> None:
    lines = ([visible(cell) for cell in row] for row in chain([header], rows))
    measured = list(islice(lines, _ROWS_MEASURED))
    widths = [max(map(len, column)) for column in zip(*measured, strict=True)]
    # Nothing follows the last column, and one long message should not make the rule wrap.
    widths[-1] = min(widths[-1], _LONGEST_RULE)
    gap = " | " if style == "table" else "  "
    for number, line in enumerate(chain(measured, lines)):
        print(gap.join(map(str.ljust, line, widths)).rstrip())
        if number == 0 and style == "table":
            print("=+=".join("=" * width for width in widths))


def visible(text: str) -> str:
    """Keep data from breaking a line or driving the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def size_text(size: float) -> str:
    if size < 1000:
        return f"{size} B"
    for unit in ("kB", "MB", "GB", "TB"):  # noqa: B007
        if (size := size / 1000) < 999.95:
            break
    return f"{size:.1f} {unit}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _cell(name: str, value: Any, style: str) -> str:
    if value is None:
        return "-"
    return size_text(value) if style == "table" and name.endswith("size") else str(value)
