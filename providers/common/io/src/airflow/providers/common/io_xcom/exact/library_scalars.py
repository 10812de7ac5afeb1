"""The times and missing values of pendulum, pandas and NumPy, in both directions. Only a pull imports a library."""

from __future__ import annotations

from collections.abc import Callable
from datetime import MAXYEAR, MINYEAR, date, datetime, timedelta
from importlib import import_module
from operator import attrgetter
from typing import Any, cast

from airflow.providers.common.io_xcom.exact import scalars, shapes, zones
from airflow.providers.common.io_xcom.exact.columns import Column
from airflow.providers.common.io_xcom.exact.plans import Plan
from airflow.providers.common.io_xcom.exact.refusal import Refusal
from airflow.providers.common.io_xcom.exact.scalars import Lowered, Split

_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
# Where the digits after the microseconds stand in ISO text.
_NANOSECOND_DIGITS = slice(26, 29)
_DATETIME_FIELDS = attrgetter("year", "month", "day", "hour", "minute", "second", "microsecond", "tzinfo")


def _renamed(lower: Callable[[Column], Lowered | Split], step: str) -> Callable[[Column], Lowered | Split]:
    """Write a subclass as its base is written, under a step of its own."""

    def lower_subclass(values: Column) -> Lowered | Split:
        result = lower(values)
        return result if isinstance(result, Split) else result._replace(plan=_as_step(step, result.plan))

    return lower_subclass


def _as_step(step: str, plan: Any, *more_arguments: Any) -> Plan:
    return cast("Plan", (step, *plan[1:], *more_arguments))


def as_pendulum(moments: Column) -> Column:
    from pendulum import DateTime

    return [DateTime(*_DATETIME_FIELDS(moment), fold=moment.fold) for moment in moments]


def _restore_pendulum_times(values: Column, *clock: Any) -> Column:
    from pendulum import Time

    clocks = scalars.restore_times(values, *clock)
    return [Time(c.hour, c.minute, c.second, c.microsecond, c.tzinfo, fold=c.fold) for c in clocks]


def _duration_text(value: Any) -> str:
    # A Duration's own attributes and arithmetic round through floats.
    rest = timedelta.__sub__(value, timedelta(days=value.years * 365 + value.months * 30))
    return f"{value.years} years {value.months} months {scalars.interval_text(rest)}"


def _restore_durations(values: Column) -> Column:
    from pendulum import Duration

    parts = map(scalars.numbers_in, values)
    return [Duration(days, seconds, rest, years=years, months=months) for years, months, days, seconds, rest in parts]


def _lower_timestamps(values: Column) -> Lowered | Split:
    if len(set(units := [value.unit for value in values])) > 1:
        return Split(units)
    if far := [value for value in values if not MINYEAR <= value.year <= MAXYEAR]:
        raise Refusal(far[0], f"is a Timestamp outside the years {MINYEAR} to {MAXYEAR}. Push it as text.")
    result = scalars.lower_datetimes(values)
    if isinstance(result, Split):
        return result
    texts, plan, shape = result
    if any(value.nanosecond for value in values):
        texts, shape = list(map(_text_with_nanoseconds, values)), shapes.in_nanoseconds(str(shape))
    return Lowered(texts, _as_step("pandas timestamp", plan, units[0]), shape)


def _text_with_nanoseconds(value: Any) -> str:
    text, end = datetime.isoformat(value, timespec="microseconds"), _NANOSECOND_DIGITS.start
    return f"{text[:end]}{value.nanosecond:03}{text[end:]}"


def _restore_timestamps(values: Column, zone: zones.Label, fold: int, unit: str) -> Column:
    from pandas import Timestamp

    digits = (text[_NANOSECOND_DIGITS] if text[19:20] == "." else "" for text in values)
    return [
        Timestamp(moment, nanosecond=int(more) if more.isdigit() else None).as_unit(unit)
        for moment, more in zip(scalars.restore_datetimes(values, zone, fold), digits, strict=True)
    ]


def _lower_spans(counts: list[int], unit: str, step: str) -> Lowered:
    """Write counts of a unit as a timedelta is written, with three more digits where they are needed."""
    has_nanoseconds = unit == "ns" and any(count % 1000 for count in counts)

    def text(count: int) -> str:
        seconds, fraction = divmod(count * _NANOSECONDS[unit], 10**9)
        digits = f"{fraction:09}" if has_nanoseconds else f"{fraction // 1000:06}"
        return f"{seconds // 86400} days {seconds % 86400}.{digits} seconds"

    return Lowered(list(map(text, counts)), (step, unit), "interval_ns" if has_nanoseconds else "interval")


def _restore_spans(values: Column, unit: str) -> Column:
    from numpy import timedelta64

    def count(text: str) -> int:
        days, _, seconds, _ = text.split()
        whole, fraction = seconds.split(".")
        return ((int(days) * 86400 + int(whole)) * 10**9 + int(fraction.ljust(9, "0"))) // _NANOSECONDS[unit]

    return [timedelta64(count(text), unit) for text in values]  # type: ignore[call-overload]


def _lower_timedeltas(values: Column) -> Lowered | Split:
    if len(set(units := [value.unit for value in values])) > 1:
        return Split(units)
    return _lower_spans([int(value.asm8.view("int64")) for value in values], units[0], "pandas timedelta")


def _lower_numpy_times(values: Column) -> Lowered | Split:
    labels = [(value.dtype.str, value.item() is None) for value in values]
    if len(set(labels)) > 1:
        return Split(labels)
    (dtype, is_missing), items = labels[0], [value.item() for value in values]
    unit, step = dtype.partition("[")[2].rstrip("]"), ("numpy time", dtype)
    if is_missing:
        return Lowered(items, step, shapes.NULL)
    if values[0].dtype.kind == "m":
        counts = [int(value.view("int64")) for value in values]
        if unit in _NANOSECONDS:
            return _lower_spans(counts, unit, "numpy timedelta")
        return Lowered(counts, step, shapes.integer(min(counts), max(counts)))
    if unit == "ns":
        return Lowered(list(map(str, values)), step, "timestamp_ns" if any(n % 1000 for n in items) else "timestamp")
    if int in (kinds := set(map(type, items))):
        return Lowered(list(map(str, values)), step, shapes.STRING)
    return Lowered(items, step, "date" if date in kinds else "timestamp")


def _missing(name: str) -> Callable[[Column], Lowered]:
    return lambda values: Lowered([None] * len(values), ("pandas missing", name), shapes.NULL)


def _restore_missing(values: Column, name: str) -> Column:
    import pandas

    return [{"NaT": pandas.NaT, "NA": pandas.NA}[name]] * len(values)


# By ``classes.short_name``, because naming a class would import its library.
LOWER: dict[str, Callable[[Column], Lowered | Split]] = {
    "pendulum.DateTime": _renamed(scalars.lower_datetimes, "pendulum datetime"),
    "pendulum.Time": _renamed(scalars.lower_times, "pendulum time"),
    "pendulum.Date": lambda values: Lowered(list(map(date.isoformat, values)), ("pendulum date",), "date"),
    "pendulum.Duration": lambda values: Lowered(list(map(_duration_text, values)), ("pendulum duration",), "interval"),
    "pandas.Timestamp": _lower_timestamps,
    "pandas.Timedelta": _lower_timedeltas,
    "pandas.NaTType": _missing("NaT"),
    "pandas.NAType": _missing("NA"),
    "numpy.datetime64": _lower_numpy_times,
    "numpy.timedelta64": _lower_numpy_times,
}

RESTORE: dict[str, Callable[..., Column]] = {
    "pendulum datetime": lambda values, zone, fold: as_pendulum(scalars.restore_datetimes(values, zone, fold)),
    "pendulum time": _restore_pendulum_times,
    "pendulum date": lambda values: list(map(import_module("pendulum").Date.fromisoformat, values)),
    "pendulum duration": _restore_durations,
    "pandas timestamp": _restore_timestamps,
    "pandas timedelta": lambda values, unit: list(map(import_module("pandas").Timedelta, _restore_spans(values, unit))),
    "pandas missing": _restore_missing,
    "numpy time": lambda values, dtype: list(import_module("numpy").array(values, dtype)),
    "numpy timedelta": _restore_spans,
}
