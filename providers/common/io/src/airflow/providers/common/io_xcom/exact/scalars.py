"""Numbers, times and other single values that JSON lacks, in both directions."""

from __future__ import annotations

import math
import re
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable
from datetime import date, datetime, time, timedelta
from decimal import Context, Decimal
from functools import reduce
from typing import Any, NamedTuple
from uuid import UUID

import msgspec

from airflow.providers.common.io_xcom.exact import shapes, zones
from airflow.providers.common.io_xcom.exact.columns import Column
from airflow.providers.common.io_xcom.exact.plans import PLAIN, Plan
from airflow.providers.common.io_xcom.exact.refusal import Refusal
from airflow.providers.common.io_xcom.exact.shapes import Shape


class LateText:
    """Stands in a lowered column for a text that is known only once the whole batch has been lowered."""

    text: str


def _late_text(value: Any) -> str:
    if not isinstance(value, LateText):
        raise TypeError(f"JSON has no {type(value).__name__}.")
    return value.text


_ENCODER = msgspec.json.Encoder(decimal_format="number", enc_hook=_late_text)
encode, encode_lines = _ENCODER.encode, _ENCODER.encode_lines
decode = msgspec.json.Decoder().decode
_decode_decimals = msgspec.json.Decoder(list[Decimal]).decode
_LITERAL_SHAPES = {type(None): shapes.NULL, bool: "boolean", str: shapes.STRING, float: shapes.DOUBLE}


class Lowered(NamedTuple):
    """A column that the encoder writes correctly. ``values`` is the original list if nothing changed."""

    values: Column
    plan: Plan
    shape: Shape


class Split(NamedTuple):
    """The column must first be divided by these labels."""

    labels: list[Any]


def _small_bound(numbers: Iterable[Any]) -> int | None:
    """Bound numbers by their norm, in a quarter of the time of min and max, if a double holds them all."""
    try:
        norm = math.hypot(*numbers)
    except OverflowError:
        return None
    return int(norm) + 1 if norm < 2**52 else None


def lower_integers(values: Column) -> Lowered:
    bound = _small_bound(values)
    return Lowered(values, None, shapes.integer(0, bound) if bound else shapes.integer(min(values), max(values)))


def shape_if_literal(value: Any) -> Shape | None:
    """A short cut for one value that JSON has a literal for."""
    cls = type(value)
    if cls is int:
        return shapes.integer(value, value)
    return None if cls is float and not math.isfinite(value) else _LITERAL_SHAPES.get(cls)


def lower_common_mix(values: Column, kinds: set[type]) -> Lowered | None:
    """Lower JSON's own scalars, of these kinds and None, without sorting them by type."""
    if kinds <= {int, float}:
        if not (bound := _small_bound(filter(None, values))):
            return None
        return (
            Lowered(values, PLAIN, shapes.DOUBLE) if float in kinds else Lowered(values, None, shapes.integer(0, bound))
        )
    if not kinds <= {bool, int, float, str}:
        return None
    if float not in kinds:
        return Lowered(values, None, shapes.MIXED if len(kinds) > 1 else shapes.STRING if str in kinds else "boolean")
    return Lowered(values, PLAIN, shapes.MIXED) if all_finite([v for v in values if type(v) is float]) else None


def all_finite(floats: Column) -> bool:
    return math.isfinite(sum(floats)) or all(map(math.isfinite, floats))


def lower_floats(values: Column) -> Lowered:
    if all_finite(values):
        return Lowered(values, PLAIN, shapes.DOUBLE)
    # JSON has no literal for these. DuckDB and Spark read these spellings as doubles.
    words, inf = {math.inf: "Infinity", -math.inf: "-Infinity"}, math.inf
    return Lowered([v if -inf < v < inf else words.get(v, "NaN") for v in values], ("float",), shapes.DOUBLE)


def lower_decimals(values: Column) -> Lowered:
    if not all(map(Decimal.is_finite, values)):
        return lower_mixed_decimals(values)
    whole_digits = max(max(map(Decimal.adjusted, values)) + 1, 0)
    # A sum has the scale of its finest term. If it is rounded, the column is too wide in any case.
    exponent = reduce(Context(prec=100, traps=[]).add, values, Decimal(0)).as_tuple().exponent
    if not isinstance(exponent, int) or whole_digits - exponent > shapes.MAX_DECIMAL_DIGITS:
        return lower_mixed_decimals(values)
    if whole_digits - exponent > shapes.DOUBLE_DIGITS:
        literals = list(map(_decimal_literal, values))
    else:
        literals = values if all(values) else list(map(_keep_sign_of_zero, values))
    return Lowered(literals, ("decimal",), shapes.decimal(whole_digits, -exponent))


def lower_mixed_decimals(values: Column) -> Lowered:
    return Lowered(list(map(_decimal_literal, values)), ("decimal",), shapes.MIXED)


def _decimal_literal(value: Decimal) -> Any:
    """Engines pass a number literal through a double, so write text for one that a double would round."""
    _, digits, exponent = value.as_tuple()
    if isinstance(exponent, str) or abs(value.adjusted()) >= 300:
        return str(value)
    if len(digits) <= shapes.DOUBLE_DIGITS:
        return _keep_sign_of_zero(value)
    return format(value, "f") if exponent <= 0 else str(value)


def _keep_sign_of_zero(value: Decimal) -> Any:
    # The literal -0 decodes as the integer 0.
    return msgspec.Raw(b"-0E0") if not value and str(value) == "-0" else value


def lower_datetimes(values: Column) -> Lowered | Split:
    labels = zones.labels(values)
    if len(labels) > 1:
        return Split(labels)
    zone, fold = labels[0]
    native = type(values[0]) is datetime
    if native and zone != zones.NAIVE:
        # The encoder rounds offsets to minutes.
        native = not any(offset and offset % timedelta(minutes=1) for offset in set(map(datetime.utcoffset, values)))
    return Lowered(
        values if native else list(map(datetime.isoformat, values)),
        ("datetime", zone, fold),
        "timestamp" if zone == zones.NAIVE else "timestamptz",
    )


def lower_times(values: Column) -> Lowered | Split:
    labels = zones.labels(values)
    if len(labels) > 1:
        return Split(labels)
    zone, fold = labels[0]
    if zone == zones.OFFSET and (undated := [value for value in values if value.utcoffset() is None]):
        raise Refusal(undated[0], "is a time of day in a zone with neither a name nor one offset. Use a ZoneInfo.")
    shape = "time" if zone == zones.NAIVE else shapes.STRING
    return Lowered(list(map(time.isoformat, values)), ("time", fold, zone), shape)


def restore_times(values: Column, fold: int, zone: zones.Label = zones.OFFSET) -> Column:
    named = {} if tuple(zone) in (zones.NAIVE, zones.OFFSET) else {"tzinfo": zones.zone_for(zone)}
    return [time.fromisoformat(value).replace(fold=fold, **named) for value in values]  # type: ignore[arg-type]


def lower_memoryviews(values: Column) -> Lowered | Split:
    if len(set(layouts := [(view.format, None if view.ndim == 1 else view.shape) for view in values])) > 1:
        return Split(layouts)
    try:
        restore_memoryviews([b64encode(values[0].tobytes())], *layouts[0])
    except (TypeError, ValueError):
        raise Refusal(values[0], "is a memoryview that Python cannot make again. Push its obj.") from None
    return Lowered(list(map(memoryview.tobytes, values)), ("memoryview", *layouts[0]), shapes.BINARY)


def restore_memoryviews(values: Column, item: Any, shape: Any) -> Column:
    views = (memoryview(b64decode(text)) for text in values)
    return [view.cast(item) if shape is None else view.cast(item, shape) for view in views]


def interval_text(value: timedelta) -> str:
    return f"{value.days} days {value.seconds}.{value.microseconds:06} seconds"


def numbers_in(text: str) -> list[int]:
    return list(map(int, re.findall(r"-?\d+", text)))


def lower_checked_text(values: Column) -> Lowered:
    """Lower text that is all sound or all broken. UTF-8 cannot hold a lone surrogate, so spell it as Python does."""
    if not is_broken_text(values[0]):
        return Lowered(values, None, shapes.STRING)
    spelled = [value.replace("\\", "\\\\").encode("utf-8", "backslashreplace").decode() for value in values]
    return Lowered(spelled, ("broken text",), shapes.STRING)


def _broken_text(spelled: str) -> str:
    return re.sub(r"\\(\\|u....)", lambda m: "\\" if m[1] == "\\" else chr(int(m[1][1:], 16)), spelled)


def is_broken_text(text: str) -> bool:
    return not text.isascii() and re.search("[\ud800-\udfff]", text) is not None


def _as(step: str, shape: Shape, convert: Callable[[Any], Any] | None = None) -> Callable[[Column], Lowered]:
    return lambda values: Lowered(list(map(convert, values)) if convert else values, (step,), shape)


def _plain(shape: Shape) -> Callable[[Column], Lowered]:
    return lambda values: Lowered(values, None, shape)


LOWER: dict[type, Callable[[Column], Lowered | Split]] = {
    type(None): _plain(shapes.NULL),
    bool: _plain("boolean"),
    str: _plain(shapes.STRING),
    int: lower_integers,
    float: lower_floats,
    Decimal: lower_decimals,
    datetime: lower_datetimes,
    date: _as("date", "date"),
    time: lower_times,
    timedelta: _as("timedelta", "interval", interval_text),
    UUID: _as("uuid", "uuid"),
    bytes: _as("bytes", shapes.BINARY),
    bytearray: _as("bytearray", shapes.BINARY),
    memoryview: lower_memoryviews,
}


def restore_plain(values: Column) -> Column:
    """Decode the float literals that were held back for the sake of decimals."""
    restored: Column = decode(encode(values))
    return restored


def restore_datetimes(values: Column, zone: zones.Label, fold: int) -> Column:
    return zones.place(list(map(datetime.fromisoformat, values)), zone, fold)


def _each(convert: Callable[[Any], Any]) -> Callable[[Column], Column]:
    return lambda values: list(map(convert, values))


RESTORE: dict[str, Callable[..., Column]] = {
    "float": lambda values: list(map(float, restore_plain(values))),
    "decimal": lambda values: _decode_decimals(encode(values)),
    "datetime": restore_datetimes,
    "date": _each(date.fromisoformat),
    "time": restore_times,
    "timedelta": _each(lambda text: timedelta(*numbers_in(text))),
    "uuid": lambda values: msgspec.convert(values, list[UUID]),
    "bytes": _each(b64decode),
    "bytearray": _each(lambda text: bytearray(b64decode(text))),
    "memoryview": restore_memoryviews,
    "broken text": _each(_broken_text),
}
