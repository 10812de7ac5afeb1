"""PostgreSQL's text as typed columns. A column with a value that its Arrow type lacks stays text."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from airflow.providers.common.io_xcom.exact import shapes
from airflow.providers.common.io_xcom.tables.arrow import nesting
from airflow.providers.common.io_xcom.tables.arrow.nesting import TEXT
from airflow.providers.common.io_xcom.tables.arrow.parsing import from_text
from airflow.providers.common.io_xcom.tables.arrow.spelling import as_text, each, has
from airflow.providers.common.io_xcom.tables.databases.widening import decimals

Parse = Callable[[Any], Any]

# The numbers of built-in types never change.
NUMERIC = 1700
_INTERVAL = r"^(?:(?P<days>-?\d+) days? ?)?(?P<sign>-?)(?P<clock>\d\d:\d\d:[\d.]+)?$"
_ITEM = re.compile(r'"((?:[^"\\]|\\.)*)"|([^,]+)', re.DOTALL)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)


def _booleans(texts: Any) -> Any:
    return pc.equal(texts, "t")


def _bytes(texts: Any) -> Any:
    # Any other text is the "escape" output, which a server can still be set to.
    def parse(cell: str) -> bytes:
        is_hex = cell.startswith("\\x")
        return bytes.fromhex(cell[2:]) if is_hex else cell.encode().decode("unicode_escape").encode("latin-1")

    return each(texts, parse, pa.binary())


def intervals(texts: Any) -> Any:
    """A duration cannot hold a month, nor tell 24 hours from a day."""
    found = nesting.fields_of(pc.extract_regex(texts, _INTERVAL))
    days = pc.if_else(pc.equal(found["days"], ""), "0", found["days"]).cast(pa.int64())
    clock = from_text(pc.if_else(pc.equal(found["clock"], ""), "00:00:00", found["clock"]), pa.time64("us"))
    rest = pc.multiply(clock.view(pa.int64()), pc.if_else(pc.equal(found["sign"], "-"), -1, 1))
    durations = pc.add_checked(pc.multiply_checked(days, 86_400 * 10**6), rest).view(pa.duration("us"))
    if not as_text(durations).equals(texts):
        raise ValueError("These intervals are no durations.")
    return durations


def _arrays(parse_items: Parse, texts: Any) -> Any:
    if has(texts, r"^(\[|\{\{)"):
        raise ValueError("A list has one dimension, and begins at its first place.")
    inner = pc.utf8_slice_codeunits(texts, 1, -1)
    if has(inner, '"'):
        lists = each(inner, _items, pa.list_(TEXT))
        return nesting.with_items(lists, parse_items(lists.flatten()))
    lists = pc.split_pattern(pc.if_else(pc.equal(inner, ""), None, inner), ",")
    items = pc.if_else(pc.equal(lists.flatten(), "NULL"), None, lists.flatten())
    return nesting.from_lengths(pc.list_value_length(lists).fill_null(0), parse_items(items), texts.is_null())


def _items(inner: str) -> list[str | None]:
    return [None if bare == "NULL" else bare or _ESCAPE.sub(r"\1", quoted) for quoted, bare in _ITEM.findall(inner)]


def _as(kind: Any) -> Parse:
    return partial(from_text, kind=kind)


# By the numbers of a type and of its array.
_BUILT_IN: dict[tuple[int, int], Parse] = {
    (16, 1000): _booleans,
    (17, 1001): _bytes,
    (20, 1016): _as(pa.int64()),
    (21, 1005): _as(pa.int16()),
    (23, 1007): _as(pa.int32()),
    (26, 1028): _as(pa.int64()),
    (700, 1021): _as(pa.float32()),
    (701, 1022): _as(pa.float64()),
    (NUMERIC, 1231): decimals,
    (25, 1009): _as(TEXT),
    (1042, 1014): _as(TEXT),
    (1043, 1015): _as(TEXT),
    (1082, 1182): _as(pa.date32()),
    (1083, 1183): _as(pa.time64("us")),
    (1114, 1115): _as(pa.timestamp("us")),
    (1184, 1185): _as(pa.timestamp("us", "UTC")),
    (1186, 1187): intervals,
    (2950, 2951): _as(pa.uuid()),
    (114, 199): _as(pa.json_()),
    (3802, 3807): _as(pa.json_()),
}
_PARSERS = {number: parse for (number, _), parse in _BUILT_IN.items()}
_PARSERS |= {number: partial(_arrays, parse) for (_, number), parse in _BUILT_IN.items()}


def _parser(column: Any) -> Parse:
    precision, scale = column.precision or 0, column.scale or 0
    if column.type_code == NUMERIC and precision and 0 <= scale <= precision <= shapes.MAX_DECIMAL_DIGITS:
        return _as(pa.decimal128(precision, scale))
    return _PARSERS.get(column.type_code, _as(TEXT))


class Typing:
    """Types the batches of one result."""

    def __init__(self, description: Sequence[Any]) -> None:
        self.names = [column.name for column in description]
        self._parsers = list(map(_parser, description))

    def batch(self, columns: Sequence[Any]) -> Any:
        return pa.record_batch([self._typed(*entry) for entry in enumerate(columns)], self.names)

    def empty_batch(self) -> Any:
        return self.batch([pa.array([], TEXT)] * len(self.names))

    def _typed(self, position: int, texts: Any) -> Any:
        try:
            return self._parsers[position](texts)
        except ValueError:
            self._parsers[position] = _as(TEXT)
            return texts
