"""Arrow's cells as text, a column at a time: as SQL spells them, and as JSON."""

from __future__ import annotations

import json
from base64 import b64encode
from collections.abc import Callable
from typing import Any
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc

from airflow.providers.common.io_xcom.tables.arrow import nesting
from airflow.providers.common.io_xcom.tables.arrow.nesting import TEXT

_DAY = 86_400 * 10**6
_NOT_FINITE = {"nan": "NaN", "-nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}


def each(array: Any, convert: Callable[[Any], Any], kind: Any = TEXT) -> Any:
    """Go through Python, for what Arrow has no function for."""
    return pa.array([None if cell is None else convert(cell) for cell in array.to_pylist()], kind)


def joined(*parts: Any) -> Any:
    return pc.binary_join_element_wise(*parts, "")


def has(texts: Any, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(texts, pattern)).as_py())


def as_text(array: Any) -> Any:
    """Spell cells as PostgreSQL does, which DuckDB also reads. Lists and structs become JSON."""
    array, types = nesting.decoded(array), pa.types
    kind = array.type
    if kind == pa.json_():
        return array.storage
    if kind == pa.uuid():
        return each(array.storage, lambda cell: str(UUID(bytes=cell)))
    if types.is_nested(kind):
        return as_json(array)
    if "binary" in str(kind):
        return each(array, lambda cell: "\\x" + cell.hex())
    if types.is_duration(kind):
        return _durations(array)
    texts = array.cast(TEXT)
    if types.is_floating(kind) and not pc.all(pc.is_finite(array), min_count=0).as_py():
        return each(texts, lambda cell: _NOT_FINITE.get(cell, cell))
    if types.is_decimal(kind) and has(texts, "E"):
        return each(array, lambda cell: format(cell, "f"))
    if types.is_timestamp(kind) and kind.tz:
        return joined(as_text(array.cast(pa.timestamp(kind.unit))), "+00")
    if (types.is_timestamp(kind) or types.is_time(kind)) and kind.unit != "s":
        return pc.ascii_rtrim(pc.ascii_rtrim(texts, "0"), ".")
    return texts


def as_array_literal(lists: Any) -> Any:
    """Spell lists as PostgreSQL's arrays."""
    items = nesting.decoded(nesting.items_of(lists))
    if nesting.is_list(items.type):
        texts = as_array_literal(items)
    else:
        texts = as_text(items)
        needs_quotes = pc.match_substring_regex(texts, r'(?i)^(null)?$|[{},;"\\\s\v]')
        texts = pc.if_else(needs_quotes, _quoted(texts), texts)
    return _listed(lists, "{", texts.fill_null("NULL"), "}")


def as_json(array: Any) -> Any:
    array, types = nesting.decoded(array), pa.types
    kind = array.type
    if nesting.is_list(kind):
        return _listed(array, "[", as_json(nesting.items_of(array)).fill_null("null"), "]")
    if types.is_struct(kind):
        parts = [pa.repeat("{", len(array))]
        for position, (name, field) in enumerate(nesting.fields_of(array).items()):
            parts += [
                "," * bool(position) + json.dumps(name, ensure_ascii=False) + ":",
                as_json(field).fill_null("null"),
            ]
        return pc.if_else(array.is_valid(), joined(*parts, "}"), None)
    if "binary" in str(kind):
        return _quoted(each(array, lambda cell: b64encode(cell).decode()))
    texts = as_text(array)
    if types.is_floating(kind):
        with_point = pc.replace_substring_regex(texts, r"^-?\d+$", r"\0.0")
        return pc.if_else(pc.is_finite(array), with_point, _quoted(texts))
    if kind in (pa.json_(), pa.bool_()) or types.is_integer(kind) or types.is_decimal(kind):
        return texts
    if types.is_timestamp(kind):
        texts = pc.replace_substring(pc.replace_substring(texts, " ", "T"), "+00", "Z")
    if has(texts, r"[\x00-\x1f]"):
        return each(texts, lambda cell: json.dumps(cell, ensure_ascii=False))
    return _quoted(texts)


def _quoted(texts: Any) -> Any:
    return joined('"', pc.replace_substring(pc.replace_substring(texts, "\\", "\\\\"), '"', '\\"'), '"')


def _listed(lists: Any, opening: str, texts: Any, closing: str) -> Any:
    return joined(opening, pc.binary_join(nesting.with_items(lists, texts), ","), closing)


def _durations(array: Any) -> Any:
    """Whole days, then a time of day, both with the duration's sign."""
    unit, day = ("ns", _DAY * 1000) if array.type.unit == "ns" else ("us", _DAY)
    counts = array.cast(pa.duration(unit)).view(pa.int64())
    days = pc.divide(counts, day)
    rest = pc.subtract(counts, pc.multiply(days, day))
    clock = joined(pc.if_else(pc.less(rest, 0), "-", ""), as_text(pc.abs(rest).view(pa.time64(unit))))
    whole_days = joined(days.cast(TEXT), pc.if_else(pc.equal(days, 1), " day", " days"))
    return pc.if_else(
        pc.equal(days, 0), clock, pc.if_else(pc.equal(rest, 0), whole_days, joined(whole_days, " ", clock))
    )
