"""The scalars that Parquet has a type for, as a column whose type widens from batch to batch."""

from __future__ import annotations

from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Context, Decimal
from itertools import repeat
from operator import attrgetter, countOf
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from airflow.providers.common.io_xcom.exact import shapes, zones
from airflow.providers.common.io_xcom.exact.arrays import labelled
from airflow.providers.common.io_xcom.exact.columns import Column
from airflow.providers.common.io_xcom.formats import parquet
from airflow.providers.common.io_xcom.formats.base import arrow_compute, library, pandas
from airflow.providers.common.io_xcom.formats.cells_restoring import EPOCH, Plan

# An Arrow array, and the plan that ``restore`` needs for it.
Converted = tuple[Any, Plan]

_PLAIN_TYPES = {bool: "bool", str: "string", bytes: "binary", bytearray: "binary", date: "date32"}
_NUMPY_NUMBERS = ("float32", "float64", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)))


class Unfit(Exception):
    """No Parquet type holds these values together with the earlier ones."""


class ScalarCells:
    def __init__(self) -> None:
        self._family: Any = None
        self._scalar_type = parquet.pyarrow().null()
        self._whole_digits = self._scale = self._lowest = self._highest = 0

    def takes_as_it_is(self, numbers: Any) -> bool:
        """Give the column the type of these Arrow numbers or booleans, unless it has another."""
        family = "bool" if str(numbers.type) == "bool" else int
        if self._family is not None and (self._family, self._scalar_type) != (family, numbers.type):
            return False
        if parquet.pyarrow().types.is_integer(numbers.type):
            self._note_range(numbers)
        self._become(family, numbers.type)
        return True

    def _become(self, family: Any, scalar_type: Any = None) -> None:
        if self._family is not None and self._family != family:
            raise Unfit
        self._family, self._scalar_type = family, scalar_type

    def _as_type(self, values: Column, kind: Any) -> Any:
        self._become(str(kind), kind)
        return parquet.pyarrow().array(values, kind)

    def _note_range(self, integers: Any) -> None:
        lowest, highest = (extreme.as_py() or 0 for extreme in arrow_compute().min_max(integers).values())
        self._lowest, self._highest = min(self._lowest, lowest), max(self._highest, highest)

    def _plain(self, values: Column, kinds: set[type]) -> Converted:
        pa, cls = parquet.pyarrow(), _only(kinds)
        kind = pa.uuid() if cls is UUID else pa.type_for_alias(_PLAIN_TYPES[cls])
        if cls is UUID:
            self._become(UUID, kind)
            return kind.wrap_array(pa.array([value and value.bytes for value in values], kind.storage_type)), None
        return self._as_type(values, kind), ["bytearrays"] if cls is bytearray else None

    def _memoryviews(self, values: Column, _kinds: set[type]) -> Converted:
        """Convert what database drivers give for binary columns."""
        if (layout := _only(set(map(attrgetter("format", "ndim"), values)))) not in (("B", 1), ("c", 1)):
            raise Unfit
        return self._as_type(list(map(bytes, values)), parquet.pyarrow().binary()), ["memoryviews", layout[0]]

    def _numbers(self, values: Column, kinds: set[type]) -> Converted:
        pa = parquet.pyarrow()
        if float not in kinds and not (self._family is int and pa.types.is_floating(self._scalar_type)):
            return self._integers(values), None
        if max(self._highest, -self._lowest) > 2**53:
            raise Unfit
        self._become(int, pa.float64())
        # Arrow refuses an integer that a double would round.
        array = pa.array(values, pa.float64())
        if int not in kinds:
            return array, None
        if arrow_compute().equal(arrow_compute().floor(array), array).true_count == countOf(map(type, values), int):
            return array, ["integers", None]
        return array, ["integers", "".join(["1" if type(v) is int else "0" for v in values if v is not None])]

    def _integers(self, values: Column) -> Any:
        pa = parquet.pyarrow()
        try:
            array = pa.array(values, pa.int64())
        except (OverflowError, pa.ArrowInvalid):
            array = pa.array(values, pa.uint64())
        self._note_range(array)
        if self._lowest < 0 and self._highest >= 2**63:
            raise Unfit
        self._become(int, pa.int64() if self._highest < 2**63 else pa.uint64())
        return array if array.type == self._scalar_type else array.cast(self._scalar_type)

    def _numpy_numbers(self, values: Column, kinds: set[type]) -> Converted:
        name = _only(kinds).__name__
        flat = library("numpy", "numpy").array(values, name)
        array, plan = parquet.pyarrow().array(flat), None
        if not self.takes_as_it_is(array):
            array, plan = self._numbers(flat.tolist(), {type(flat.item(0))})
        return array, ["numpy", name, plan]

    def _decimals(self, values: Column, _kinds: set[type]) -> Converted:
        if not all(map(Decimal.is_finite, values)):
            raise Unfit
        # A product with zero keeps only the exponent, and takes a third of the time of ``as_tuple``.
        exponents = list(map(Decimal.adjusted, map(Context(traps=[]).multiply, values, repeat(Decimal(0)))))
        self._scale = max(self._scale, -min(exponents))
        self._whole_digits = max(self._whole_digits, max(map(Decimal.adjusted, values)) + 1)
        if (digits := self._whole_digits + self._scale) > shapes.MAX_DECIMAL_DIGITS:
            raise Unfit
        pa = parquet.pyarrow()
        precision = shapes.WORD_DIGITS if digits <= shapes.WORD_DIGITS else shapes.MAX_DECIMAL_DIGITS
        self._become(Decimal, pa.decimal128(precision, self._scale))
        negative_zeros = [] if all(values) else [n for n, v in enumerate(values) if not v and v.is_signed()]
        array = pa.array(list(map(str, values)), pa.string()).cast(self._scalar_type)
        return array, ["decimals", negative_zeros, *labelled(exponents)]

    def _datetimes(self, values: Column, _kinds: set[type]) -> Converted:
        pa, labels = parquet.pyarrow(), zones.labels(values)
        is_naive, zone = _only({label == zones.NAIVE for label, _ in labels}), values[0].tzinfo
        self._become(str(kind := pa.timestamp("us", None if is_naive else "UTC")), kind)
        is_fixed = is_naive or (isinstance(zone, timezone | ZoneInfo) and zone.utcoffset(None) is not None)
        is_fixed = is_fixed and countOf(map(attrgetter("tzinfo"), values), zone) == len(values)
        # Arrow takes three times as long over datetimes as over their distances from the epoch, and Python finds
        # those fastest within one zone.
        epoch = EPOCH.replace(tzinfo=None) if is_naive else EPOCH.astimezone(zone if is_fixed else UTC)
        array = pa.array(list(map(datetime.__sub__, values, repeat(epoch))), pa.duration("us")).view(kind)
        offsets = [values[0].utcoffset()] * len(labels) if is_fixed else list(map(datetime.utcoffset, values))
        clocks, places = labelled(list(zip(offsets, labels * (len(offsets) // len(labels)), strict=True)))
        return array, ["datetimes", [_clock(*clock) for clock in clocks], places]

    def _pendulum_dates(self, values: Column, _kinds: set[type]) -> Converted:
        return self._as_type(values, parquet.pyarrow().date32()), ["pendulum dates"]

    def _pendulum_datetimes(self, values: Column, kinds: set[type]) -> Converted:
        array, plan = self._datetimes(values, kinds)
        return array, ["pendulum datetimes", plan]

    def _timestamps(self, values: Column, _kinds: set[type]) -> Converted:
        if (label := _only(zones.labels(values)))[1]:
            raise Unfit
        moments = _pandas_column(pandas().DatetimeIndex, values)
        kind = parquet.pyarrow().timestamp(moments.unit, moments.tz and "UTC")
        return self._as_type(moments.asi8, kind), ["timestamps", _clock(values[0].utcoffset(), label)]

    def _timedeltas(self, values: Column, _kinds: set[type]) -> Converted:
        spans = _pandas_column(pandas().TimedeltaIndex, values)
        return self._as_type(spans.asi8, parquet.pyarrow().duration(spans.unit)), ["timedeltas"]

    def _times(self, values: Column, _kinds: set[type]) -> Converted:
        if any(value.tzinfo or value.fold for value in values):
            raise Unfit
        return self._as_type(values, parquet.pyarrow().time64("us")), None

    def _durations(self, values: Column, _kinds: set[type]) -> Converted:
        if max(map(abs, values)) // timedelta.resolution >= 2**63:
            raise Unfit
        return self._as_type(values, parquet.pyarrow().duration("us")), None


TAKE_NULLS = (ScalarCells._plain, ScalarCells._numbers)
# By class, or by short name where naming the class would import its library.
CONVERTERS: dict[Any, Callable[[Any, Column, set[type]], Converted]] = {
    **dict.fromkeys((*_PLAIN_TYPES, UUID), ScalarCells._plain),
    **dict.fromkeys((int, float), ScalarCells._numbers),
    **{f"numpy.{name}": ScalarCells._numpy_numbers for name in _NUMPY_NUMBERS},
    "pendulum.Date": ScalarCells._pendulum_dates,
    "pendulum.DateTime": ScalarCells._pendulum_datetimes,
    "pandas.Timestamp": ScalarCells._timestamps,
    "pandas.Timedelta": ScalarCells._timedeltas,
    memoryview: ScalarCells._memoryviews,
    Decimal: ScalarCells._decimals,
    datetime: ScalarCells._datetimes,
    time: ScalarCells._times,
    timedelta: ScalarCells._durations,
}


def _only(found: Any) -> Any:
    if len(found) > 1:
        raise Unfit
    return next(iter(found))


def _pandas_column(build: Any, values: Column) -> Any:
    """Return pandas' own times as an index, if they could be one."""
    unit = _only(set(map(attrgetter("unit"), values)))
    try:
        return build(values).as_unit(unit)
    except ValueError:
        raise Unfit from None


def _clock(offset: timedelta | None, label: Any) -> list[Any]:
    return [offset // timedelta.resolution if offset else 0, label]
