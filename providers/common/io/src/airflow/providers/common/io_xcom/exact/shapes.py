"""Column types, and the narrowest type that holds two of them with no loss.

A shape is the name of a scalar type, ``[item]`` for a list, ``{name: shape}`` for a struct, or a ``Map``.
A writer records how its file *holds* each column, and ``seen`` gives the type that a reader of the table *sees*.

==============================================  ====================================================================
``null``, ``boolean``, ``string``, ``uuid``     ``null`` has neither values nor a type
``int16`` to ``int128``, ``double``             integers are named by the range of their values
``decimal(p,s)``                                in JSON, text if it has more digits than a double keeps
``binary``                                      Base64 in JSON
``date``, ``time``, ``timestamp``,              the last four also with ``_ns``, if a value has a part of
``timestamptz``, ``interval``                   a microsecond; in Parquet, ``interval_ns`` is a count
``json``                                        any mix; in Parquet, JSON text
the keys of ``SEEN_AS``                         Parquet's own ways to hold one of the above
any other name                                  a library's type that tables lack
==============================================  ====================================================================
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, reduce
from typing import Any


@dataclass(frozen=True)
class _Around:
    shape: Any


class Valueless(_Around):
    """A column that has this type and only nulls, so it must not decide a type for other rows."""


class JsonText(_Around):
    """A Parquet column of text, each cell the exact JSON of a value of this shape."""


class Map(_Around):
    """Arrow's map. Its shape is that of an entry: ``{"key": ..., "value": ...}``."""


Shape = str | list[Any] | dict[str, Any] | _Around

NULL: Shape = "null"
DOUBLE = "double"
STRING = "string"
BINARY = "binary"
MIXED = "json"
INT128_BYTES = "int128 as little-endian bytes"
# A struct of months, days and nanoseconds.
CALENDAR_INTERVAL = "month_day_nano_interval"

MAX_FIELDS = 10_000
MAX_DECIMAL_DIGITS = 38
WORD_DIGITS = 18
DOUBLE_DIGITS = 15
# Bits, without the sign, and decimal digits. A double holds every int54.
INTEGERS = {"int16": (15, 5), "int32": (31, 10), "int54": (53, 16), "int64": (63, 19), "int128": (127, 39)}

# A pandas Period is held as a count. It is seen as its start: this many units for each, after this origin.
PERIODS = {
    "period[Y-DEC]": (12, "months", "1970-01-01"),
    "period[Q-DEC]": (3, "months", "1970-01-01"),
    "period[M]": (1, "months", "1970-01-01"),
    "period[W-SUN]": (7, "days", "1969-12-22"),
    "period[D]": (1, "days", "1970-01-01"),
}
# A duration is held as a count of its unit. Under a name with [ns], every value is whole microseconds.
DURATIONS = ("duration[s]", "duration[ms]", "duration[us]", "duration[ns]")
SEEN_AS = {
    **dict.fromkeys(PERIODS, "date"),
    **dict.fromkeys(DURATIONS, "interval"),
    "timestamp[ns]": "timestamp",
    "timestamptz[ns]": "timestamptz",
    "time[ns]": "time",
    "bool8": "boolean",
    CALENDAR_INTERVAL: "interval",
    INT128_BYTES: "int128",
}
_STORED_NAMES = {Valueless: "valueless", JsonText: "json", Map: "map"}


def integer(lowest: int, highest: int) -> str:
    return _integer_of(min(max(highest, ~lowest).bit_length(), 128))


@cache
def _integer_of(bits: int) -> str:
    return next((name for name, (limit, _) in INTEGERS.items() if bits <= limit), MIXED)


def decimal(whole_digits: int, scale: int) -> str:
    precision = max(whole_digits + scale, 1)
    return f"decimal({precision},{scale})" if precision <= MAX_DECIMAL_DIGITS else MIXED


@cache
def decimal_digits(shape: str) -> tuple[int, int] | None:
    """Return the digits before and after the point, if this is a decimal."""
    if not shape.startswith("decimal("):
        return None
    precision, scale = map(int, shape[8:-1].split(","))
    return precision - scale, scale


def is_long_decimal(shape: str) -> bool:
    return sum(decimal_digits(shape) or ()) > DOUBLE_DIGITS


def in_nanoseconds(shape: str) -> str:
    """Return the shape of a column of times in which some value has a part of a microsecond."""
    return f"{SEEN_AS.get(shape, shape)}_ns"


def merge_all(shapes: Iterable[Shape]) -> Shape:
    return reduce(merge, shapes, NULL)


def merge_rows(one: Any, other: Any) -> Any:
    """Merge the shapes of whole rows, which may have any number of fields."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one | {name: merge(one.get(name, NULL), shape) for name, shape in other.items()}
    return merge(one, other)


def merge(one: Shape, other: Shape) -> Shape:
    if one == other or other == NULL:
        return one
    if one == NULL:
        return other
    if isinstance(one, _Around) and type(one) is type(other):
        return type(one)(merge(one.shape, other.shape))
    if isinstance(one, Valueless) or isinstance(other, Valueless):
        return other if isinstance(one, Valueless) else one
    if isinstance(one, list) and isinstance(other, list):
        return [merge(one[0], other[0])]
    if isinstance(one, dict) and isinstance(other, dict):
        is_mapping = len(one.keys() | other.keys()) > max(MAX_FIELDS, min(len(one), len(other)))
        return MIXED if is_mapping else merge_rows(one, other)
    return _merge_scalars(one, other) if isinstance(one, str) and isinstance(other, str) else MIXED


def _merge_scalars(one: str, other: str) -> str:
    if one == in_nanoseconds(other) or other == in_nanoseconds(one):
        return one if one.endswith("_ns") else other
    if one in INTEGERS and other in INTEGERS:
        return max(one, other, key=INTEGERS.__getitem__)
    if DOUBLE in (one, other):
        bits, _ = INTEGERS.get(one) or INTEGERS.get(other) or (64, 0)
        return DOUBLE if bits <= 53 else MIXED
    first, second = ((INTEGERS[s][1], 0) if s in INTEGERS else decimal_digits(s) for s in (one, other))
    if first is None or second is None:
        return MIXED
    return decimal(max(first[0], second[0]), max(first[1], second[1]))


def has_no_values(shape: Shape) -> bool:
    return shape == NULL or isinstance(shape, Valueless)


def seen(shape: Shape) -> Shape:
    """Return the type of the cells, whichever way a file holds them."""
    if isinstance(shape, str):
        return SEEN_AS.get(shape, shape)
    return seen(shape.shape) if isinstance(shape, JsonText) else with_inner(shape, seen)


def declared(shape: Shape) -> Shape:
    """Return the type, whether or not there are values of it."""
    return declared(shape.shape) if isinstance(shape, Valueless) else with_inner(shape, declared)


def with_inner(shape: Shape, change: Callable[[Shape], Shape]) -> Shape:
    if isinstance(shape, dict):
        return {name: change(field) for name, field in shape.items()}
    if isinstance(shape, list):
        return [change(shape[0])]
    return shape if isinstance(shape, str) else type(shape)(change(shape.shape))


def scalars_in(shape: Shape) -> Iterator[str]:
    if isinstance(shape, str):
        yield shape
        return
    for inner in shape.values() if isinstance(shape, dict) else shape if isinstance(shape, list) else [shape.shape]:
        yield from scalars_in(inner)


def with_json_text(shape: Any, path: Iterable[str], literals: Shape) -> Any:
    """Mark the text at a path of field names as exact JSON. A list takes no step of the path."""
    if isinstance(shape, list | Valueless):
        return with_inner(shape, lambda inner: with_json_text(inner, path, literals))
    if not isinstance(shape, dict):
        return JsonText(literals)
    name, *rest = path
    return shape | {name: with_json_text(shape[name], rest, literals)}


def to_pairs(struct: dict[str, Shape]) -> list[list[Any]]:
    """Return ``[name, type]`` pairs, because PostgreSQL reorders the keys of a JSON object."""
    return [[name, _to_stored(shape)] for name, shape in struct.items()]


def from_pairs(pairs: list[list[Any]]) -> dict[str, Shape]:
    return {name: _from_stored(stored) for name, stored in pairs}


def _to_stored(shape: Shape) -> Any:
    if isinstance(shape, dict):
        return {"struct": to_pairs(shape)}
    if isinstance(shape, list):
        return {"list": _to_stored(shape[0])}
    return shape if isinstance(shape, str) else {_STORED_NAMES[type(shape)]: _to_stored(shape.shape)}


def _from_stored(stored: Any) -> Shape:
    if isinstance(stored, str):
        return stored
    ((kind, inner),) = stored.items()
    if kind == "struct":
        return from_pairs(inner)
    around = next((cls for cls, name in _STORED_NAMES.items() if name == kind), None)
    return around(_from_stored(inner)) if around else [_from_stored(inner)]
