"""Column types in DuckDB's spelling."""

from __future__ import annotations

from collections.abc import Iterable

from airflow.providers.common.io_xcom.exact import shapes
from airflow.providers.common.io_xcom.exact.shapes import Shape
from airflow.providers.common.io_xcom.tables.text import identifier

_NAMES = {
    # Of all types this one takes part in most expressions, and a quiet day's nulls should not break them.
    shapes.NULL: '"NULL"',
    shapes.MIXED: "JSON",
    shapes.MIXED_LONG_NUMBERS: "JSON",
    shapes.STRING: "VARCHAR",
    "int16": "BIGINT",
    "int32": "BIGINT",
    "int54": "BIGINT",
    "int64": "BIGINT",
    "int128": "HUGEINT",
    "binary": "BLOB",
    "large_binary": "BLOB",
    "time64[ns]": "TIME_NS",
}
_SAME_NAME = {
    "boolean",
    "double",
    "date",
    "time",
    "timestamp",
    "timestamp_ns",
    "timestamptz",
    "interval",
    "uuid",
}


def type_name(shape: Shape) -> str:
    if isinstance(shape, list):
        return f"{type_name(shape[0])}[]"
    if isinstance(shape, dict):
        if not shape or unusable_names(shape):
            return "JSON"
        return f"STRUCT({', '.join(f'{identifier(name)} {type_name(field)}' for name, field in shape.items())})"
    if digits := shapes.decimal_digits(shape):
        # DuckDB keeps up to 18 digits in a machine word.
        return f"DECIMAL({18 if sum(digits) <= 18 else shapes.MAX_DECIMAL_DIGITS},{digits[1]})"
    return shape.upper() if shape in _SAME_NAME else _NAMES.get(shape, "JSON")


def unusable_names(names: Iterable[str]) -> list[str]:
    """Return names that DuckDB cannot have, or that it would take for one because it ignores ASCII case."""
    first: dict[bytes, str] = {}
    for name in names:
        if not name or "\0" in name:
            return [name]
        if (earlier := first.setdefault(name.encode().lower(), name)) != name:
            return [earlier, name]
    return []
