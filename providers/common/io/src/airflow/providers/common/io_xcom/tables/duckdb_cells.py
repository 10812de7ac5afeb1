"""DuckDB expressions that turn a column, as a file holds it, into the cells that a pull would give."""

from __future__ import annotations

import json
import re
from collections.abc import Callable

from airflow.providers.common.io_xcom.exact import shapes
from airflow.providers.common.io_xcom.exact.shapes import Shape
from airflow.providers.common.io_xcom.tables.duckdb_types import JSON, is_nested, type_name, unusable_names
from airflow.providers.common.io_xcom.tables.text import identifier, literal

# Text that is still to be cast.
_LITERAL = "literal"
# Each further level doubles the time that DuckDB takes to bind the query.
_MAX_CONVERTED_LISTS = 12
_DECODED = {
    "duration[s]": "to_microseconds({} * 1000000)",
    "duration[ms]": "to_microseconds({} * 1000)",
    "duration[us]": "to_microseconds({})",
    "duration[ns]": "to_microseconds({} // 1000)",
    "interval_ns": "to_microseconds({} // 1000)",
    **{
        name: f"(DATE '{origin}' + to_{unit}(({{}} * {count})::INTEGER))"
        for name, (count, unit, origin) in shapes.PERIODS.items()
    },
    shapes.CALENDAR_INTERVAL: (
        "(to_months(({0}).months) + to_days(({0}).days) + to_microseconds(CASE WHEN ({0}).nanoseconds % 1000 <> 0"
        " THEN error('An interval has nanoseconds, which DuckDB lacks.') ELSE ({0}).nanoseconds // 1000 END))"
    ),
    shapes.INT128_BYTES: r"unhex(regexp_replace(reverse(hex({})), '(.)(.)', '\2\1', 'g'))::BIT",
}
_BEYOND_NANOSECONDS = (
    "Some rows have nanoseconds, and others a time in the same column that is before 1678 or after 2261. No DuckDB"
    " type holds both. To drop the nanoseconds, give that column's type in columns= of xcom_table."
)


class Column:
    """One column of the table: its shape, and the type that the user chose for it, if any."""

    def __init__(self, shape: Shape, chosen: str | None) -> None:
        self.shape, self._chosen = shape, chosen
        self.type = chosen or type_name(shape)
        # A chosen type is cast from the literal itself, but Base64 is not the cell.
        self._is_literal = chosen is not None and shapes.BINARY not in shapes.scalars_in(shape)

    @property
    def json_type(self) -> str:
        """What to tell DuckDB's JSON reader."""
        if self._is_literal:
            return JSON if is_nested(self.type) else "VARCHAR"
        return _json_type(self.shape)

    def from_json(self, cell: str) -> str:
        return self._as_chosen(cell if self._is_literal else _converted(cell, _as_read(self.shape), self.shape))

    def from_parquet(self, cell: str, held: Shape) -> str:
        if shapes.has_no_values(held):
            return f"NULL::{self.type}"
        if not self._chosen:
            return _converted(cell, held, self.shape)
        own = shapes.declared(shapes.seen(held))
        if isinstance(held, shapes.JsonText) or own == shapes.MIXED:
            return self.from_json(_parsed(cell, self.json_type))
        # As from JSON, the float 0.1 becomes the decimal 0.1.
        by_text = own == shapes.DOUBLE and self.type.upper().startswith(("DEC", "NUMERIC"))
        return self._as_chosen(_converted(cell, held, own) + "::VARCHAR" * by_text)

    def _as_chosen(self, cell: str) -> str:
        return f"{cell}::{self._chosen}" if self._chosen else cell


def _as_read(shape: Shape) -> Shape:
    """Take as text what the JSON reader would get wrong.

    It knows no Base64, gives NULL for a time out of range, and before DuckDB 2 scales a decimal as a double.
    """
    if not isinstance(shape, str):
        return shapes.MIXED if type_name(shape) == JSON else shapes.with_inner(shape, _as_read)
    return _LITERAL if shape == shapes.BINARY or shape.endswith("_ns") or shapes.is_long_decimal(shape) else shape


def _json_type(shape: Shape) -> str:
    def as_text(read: Shape) -> Shape:
        if isinstance(read, str):
            return shapes.STRING if read == _LITERAL else read
        return shapes.with_inner(read, as_text)

    return type_name(as_text(_as_read(shape)))


def _parsed(text: str, json_type: str) -> str:
    return f"from_json({text}, {literal(json.dumps(json_type, ensure_ascii=False))})"


def _converted(cell: str, held: Shape, wanted: Shape) -> str:
    kind = type_name(wanted)
    if shapes.has_no_values(held):
        return cell if wanted == held else f"NULL::{kind}"
    if isinstance(held, shapes.JsonText):
        return _converted(_parsed(cell, _json_type(wanted)), _as_read(wanted), wanted)
    if kind == JSON:
        return _as_json(cell, held)
    if isinstance(held, list) and isinstance(wanted, list):
        return _each(cell, lambda item: _converted(item, held[0], wanted[0]))
    if isinstance(held, shapes.Map) and isinstance(wanted, shapes.Map):
        return f"map_from_entries({_converted(f'map_entries({cell})', [held.shape], [wanted.shape])})"
    if isinstance(held, dict) and isinstance(wanted, dict):
        return _struct(cell, held, wanted)
    assert isinstance(held, str)
    if held == _LITERAL and wanted == shapes.BINARY:
        return f"from_base64({cell})"
    if held in _DECODED:
        return f"{_DECODED[held].format(cell)}::{kind}"
    if held != wanted and wanted in ("timestamp_ns", "timestamptz_ns"):
        return _unless_null(cell, f"coalesce(try({cell}::{kind}), error({literal(_BEYOND_NANOSECONDS)}))")
    return cell if held == wanted else f"{cell}::{kind}"


def _struct(cell: str, held: dict[str, Shape], wanted: dict[str, Shape]) -> str:
    """A cast would match no struct that has no field in common, and would parse text that is to become JSON."""
    fields = {name: f"struct_extract({cell}, {literal(name)})" for name in held}
    built = {
        name: _converted(fields[name], held[name], shape) if name in held else f"NULL::{type_name(shape)}"
        for name, shape in wanted.items()
    }
    if list(built.items()) == list(fields.items()):
        return cell
    packed = ", ".join(f"{identifier(name)} := {field}" for name, field in built.items())
    return _unless_null(cell, f"struct_pack({packed})")


def _as_json(cell: str, held: Shape) -> str:
    """Spell a cell as our JSON files do, without ever parsing a number again."""
    if held == shapes.MIXED:
        return cell
    if isinstance(held, list):
        return f"to_json({_converted(cell, held, [shapes.MIXED])})"
    if isinstance(held, dict):
        # DuckDB renames fields that differ only by case.
        extract = "struct_extract_at({0}, {1})" if unusable_names(held) else "struct_extract({0}, {2})"
        entries = (
            f"{literal(name)}, {_converted(extract.format(cell, place, literal(name)), shape, shapes.MIXED)}"
            for place, (name, shape) in enumerate(held.items(), 1)
        )
        return _unless_null(cell, f"json_object({', '.join(entries)})")
    cell = _converted(cell, held, shapes.declared(shapes.seen(held)))
    if held == shapes.BINARY:
        return f"to_json(to_base64({cell}))"
    if held == shapes.DOUBLE:
        word = f"CASE WHEN isnan({cell}) THEN 'NaN' WHEN {cell} > 0 THEN 'Infinity' ELSE '-Infinity' END"
        return f"CASE WHEN NOT isfinite({cell}) THEN to_json({word}) ELSE to_json({cell}::DOUBLE) END"
    if isinstance(held, str) and shapes.decimal_digits(held):
        digits = f"length(ltrim(replace({cell}::VARCHAR, '.', ''), '-0'))"
        return f"CASE WHEN {digits} > {shapes.DOUBLE_DIGITS} THEN to_json({cell}::VARCHAR) ELSE to_json({cell}) END"
    return f"to_json({cell})"


def _each(cells: str, convert: Callable[[str], str]) -> str:
    """A comprehension, since DuckDB 1.2 and 2 have no lambda syntax in common."""
    outer = re.search(r"\bitem_(\d+)\b", re.sub(r"'[^']*'|\"[^\"]*\"", "", cells))
    depth = int(outer[1]) + 1 if outer else 1
    item = f"item_{depth}"
    if (converted := convert(item)) == item:
        return cells
    if depth > _MAX_CONVERTED_LISTS:
        raise ValueError(
            f"A column has values to convert within more than {_MAX_CONVERTED_LISTS} nested lists, which DuckDB would"
            " take too long to plan. Flatten it, or leave it out with columns=[...]."
        )
    return f"[{converted} for {item} in {cells}]"


def _unless_null(cell: str, expression: str) -> str:
    return f"CASE WHEN {cell} IS NOT NULL THEN {expression} END"
