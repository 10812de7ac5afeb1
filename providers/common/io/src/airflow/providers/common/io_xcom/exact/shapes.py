"""Column types, and the narrowest type that holds two of them with no loss.

A shape is the name of a scalar type, ``[item]`` for a list, or ``{name: shape}`` for a struct.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache, reduce
from typing import Any

Shape = str | list[Any] | dict[str, Any]

NULL: Shape = "null"
DOUBLE = "double"
STRING = "string"
MIXED = "json"
# Mixed, and holding number literals with more digits than an engine's JSON type keeps.
MIXED_LONG_NUMBERS = "json with long decimals"

MAX_FIELDS = 1000
MAX_DECIMAL_DIGITS = 38
DOUBLE_DIGITS = 15
# Bits, without the sign, and decimal digits. A double holds every int54.
INTEGERS = {"int16": (15, 5), "int32": (31, 10), "int54": (53, 16), "int64": (63, 19), "int128": (127, 39)}


def integer(lowest: int, highest: int) -> str:
    return _integer_of(min(max(highest, ~lowest).bit_length(), 128))


@cache
def _integer_of(bits: int) -> str:
    return next((name for name, (limit, _) in INTEGERS.items() if bits <= limit), MIXED)


def decimal(whole_digits: int, scale: int) -> str:
    precision = max(whole_digits + scale, 1)
    return f"decimal({precision},{scale})" if precision <= MAX_DECIMAL_DIGITS else MIXED_LONG_NUMBERS


@cache
def decimal_digits(shape: str) -> tuple[int, int] | None:
    """Return the digits before and after the point, if this is a decimal."""
    if not shape.startswith("decimal("):
        return None
    precision, scale = map(int, shape[8:-1].split(","))
    return precision - scale, scale


def merge_all(shapes: Iterable[Shape]) -> Shape:
    return reduce(merge, shapes, NULL)


def merge(one: Shape, other: Shape) -> Shape:
    if one == other or other == NULL:
        return one
    if one == NULL:
        return other
    if isinstance(one, list) and isinstance(other, list):
        return [merge(one[0], other[0])]
    if isinstance(one, dict) and isinstance(other, dict) and len(one.keys() | other.keys()) <= MAX_FIELDS:
        return one | {name: merge(one.get(name, NULL), shape) for name, shape in other.items()}
    if isinstance(one, str) and isinstance(other, str) and (scalar := _merge_scalars(one, other)):
        return scalar
    return as_mixed([one, other])


def _merge_scalars(one: str, other: str) -> str | None:
    if {one, other} == {"timestamp", "timestamp_ns"}:
        return "timestamp_ns"
    if one in INTEGERS and other in INTEGERS:
        return max(one, other, key=INTEGERS.__getitem__)
    if DOUBLE in (one, other):
        bits, _ = INTEGERS.get(one) or INTEGERS.get(other) or (64, 0)
        return DOUBLE if bits <= 53 else None
    first, second = ((INTEGERS[s][1], 0) if s in INTEGERS else decimal_digits(s) for s in (one, other))
    if first is None or second is None:
        return None
    merged = decimal(max(first[0], second[0]), max(first[1], second[1]))
    return None if merged == MIXED_LONG_NUMBERS else merged


def as_mixed(shape: Shape) -> str:
    """Return the type under which an engine would see this as JSON text."""
    return MIXED_LONG_NUMBERS if _has_long_numbers(shape) else MIXED


def _has_long_numbers(shape: Shape) -> bool:
    if isinstance(shape, str):
        return shape == MIXED_LONG_NUMBERS or sum(decimal_digits(shape) or ()) > DOUBLE_DIGITS
    return any(map(_has_long_numbers, shape.values() if isinstance(shape, dict) else shape))


def to_pairs(struct: dict[str, Shape]) -> list[list[Any]]:
    """Return ``[name, type]`` pairs, because PostgreSQL reorders the keys of a JSON object."""
    return [[name, _to_stored(shape)] for name, shape in struct.items()]


def from_pairs(pairs: list[list[Any]]) -> dict[str, Shape]:
    return {name: _from_stored(stored) for name, stored in pairs}


def _to_stored(shape: Shape) -> Any:
    if isinstance(shape, dict):
        return {"struct": to_pairs(shape)}
    return {"list": _to_stored(shape[0])} if isinstance(shape, list) else shape


def _from_stored(stored: Any) -> Shape:
    if isinstance(stored, str):
        return stored
    return from_pairs(stored["struct"]) if "struct" in stored else [_from_stored(stored["list"])]


def timestamp(unit: str, zone: object) -> str:
    return "timestamptz" if zone else "timestamp_ns" if unit == "ns" else "timestamp"
