"""Column types in DuckDB's spelling."""

from __future__ import annotations

import re
from collections.abc import Iterable

from airflow.providers.common.io_xcom.exact import shapes
from airflow.providers.common.io_xcom.exact.shapes import Shape
from airflow.providers.common.io_xcom.tables.text import identifier

JSON = "JSON"
_SAME_NAME = "boolean double date time time_ns timestamp timestamp_ns timestamptz timestamptz_ns interval uuid json"
_NAMES = {
    **{name: name.upper() for name in _SAME_NAME.split()},
    **dict.fromkeys(("int16", "int32", "int54", "int64"), "BIGINT"),
    # Of all types this one takes part in most expressions, and a quiet day's nulls should not break them.
    "null": '"NULL"',
    "int128": "HUGEINT",
    "interval_ns": "INTERVAL",
    shapes.STRING: "VARCHAR",
    shapes.BINARY: "BLOB",
}


def type_name(shape: Shape) -> str:
    """A type that DuckDB lacks keeps the name that its writer gave it."""
    if isinstance(shape, list):
        return f"{type_name(shape[0])}[]"
    if isinstance(shape, dict):
        if not shape or unusable_names(shape):
            return JSON
        return f"STRUCT({', '.join(f'{identifier(name)} {type_name(field)}' for name, field in shape.items())})"
    if isinstance(shape, shapes.Map):
        return f"MAP({', '.join(map(type_name, shape.shape.values()))})"
    if not isinstance(shape, str):
        return type_name(shape.shape)
    if digits := shapes.decimal_digits(shape):
        precision = shapes.WORD_DIGITS if sum(digits) <= shapes.WORD_DIGITS else shapes.MAX_DECIMAL_DIGITS
        return f"DECIMAL({precision},{digits[1]})"
    return _NAMES.get(shapes.SEEN_AS.get(shape, shape), shape)


def is_known(scalar: str) -> bool:
    return shapes.SEEN_AS.get(scalar, scalar) in _NAMES or shapes.decimal_digits(scalar) is not None


def unusable_names(names: Iterable[str]) -> list[str]:
    """Return names that DuckDB cannot have, or that it would take for one because it ignores ASCII case."""
    first: dict[bytes, str] = {}
    for name in names:
        if not name or "\0" in name:
            return [name]
        if (earlier := first.setdefault(name.encode().lower(), name)) != name:
            return [earlier, name]
    return []


def checked_type(column: str, text: str) -> str:
    """Let nothing but a type into the SQL."""
    bare = re.sub(r"\"(?:[^\"]|\"\")*\"|'(?:[^']|'')*'", "x", str(text).strip())
    count = 1
    well_formed = re.fullmatch(r"[\w\s,.()\[\]]+", bare) is not None
    while count:
        bare, count = re.subn(r"\([^()]*\)|\[\d*\]", "", bare)
    if not (well_formed and re.fullmatch(r"\w+(\s+(with|without|time|zone|precision|varying))*\s*", bare, re.I)):
        raise ValueError(f"columns= gives {text!r} for {column!r}. Give a DuckDB type, such as 'DECIMAL(18,2)'.")
    return text.strip()


def is_nested(type_text: str) -> bool:
    return re.match(r"(json|struct|map|union|variant)\b|.*(\]|\barray)$", type_text, re.I | re.S) is not None
