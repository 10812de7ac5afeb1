"""Generated values, and a comparison that is stricter than ``==``."""

from collections import Counter, OrderedDict, defaultdict, namedtuple
from dataclasses import is_dataclass
from datetime import UTC, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import Enum
from pathlib import Path
from zoneinfo import ZoneInfo

import attrs
import numpy
import pandas
import pendulum
import pyarrow
import pytz
from dateutil import tz
from hypothesis import strategies as st
from pydantic import BaseModel

from support import models

ZONES = st.sampled_from(
    [None, UTC, timezone(timedelta(hours=-7), "MST"), timezone(timedelta(seconds=3725)), ZoneInfo("Europe/Amsterdam")]
)
TEXT = st.text(st.characters(), max_size=6) | st.sampled_from(["2027-01-02", "NaN", "\\ud800", "\0", "1.10"])
KEYS = st.sampled_from(["a", "b", "c", "__classname__", "__version__", "__type", "__var", ""]) | TEXT
HASHABLE = st.none() | st.booleans() | st.integers() | TEXT | st.dates() | st.uuids()
SCALARS = st.one_of(
    HASHABLE,
    st.integers(-(10**50), 10**50),
    st.floats(),
    st.decimals(),
    st.decimals(-1000, 1000, places=2),
    st.datetimes(datetime(2, 1, 1), datetime(9998, 1, 1), timezones=ZONES),
    st.times(),
    st.timedeltas(),
)


def _containers(inner):
    return st.one_of(
        st.lists(inner | st.binary(max_size=4), max_size=4),
        st.lists(inner, max_size=3).map(tuple),
        st.dictionaries(KEYS, inner, max_size=4),
        st.lists(st.dictionaries(st.sampled_from("abc"), inner), max_size=4),
        st.dictionaries(HASHABLE, inner, max_size=3),
        st.sets(HASHABLE, max_size=3),
    )


VALUES = st.recursive(SCALARS, _containers, max_leaves=15)

_UNITS = st.sampled_from(["s", "ms", "us", "ns"])
_COUNTS = st.integers(-(2**35), 2**35)
_NAMED_ZONES = st.sampled_from([None, "UTC", "Europe/Rome", tz.gettz("America/New_York"), pytz.timezone("Asia/Tokyo")])
LIBRARY_SCALARS = st.one_of(
    st.builds(lambda n, unit, zone: pandas.Timestamp(n, unit=unit, tz=zone), _COUNTS, _UNITS, _NAMED_ZONES),
    st.builds(numpy.timedelta64, _COUNTS, _UNITS).map(pandas.Timedelta),
    st.builds(numpy.timedelta64, _COUNTS, _UNITS | st.just("D")),
    st.builds(numpy.datetime64, _COUNTS, _UNITS | st.just("D")),
    st.builds(pendulum.from_timestamp, st.integers(0, 2**31), st.sampled_from(["UTC", "Europe/Rome"])),
    st.builds(pendulum.duration, st.integers(-999, 999), microseconds=_COUNTS, months=st.integers(-20, 20)),
    st.integers(-128, 127).map(numpy.int8) | st.floats(width=32).map(numpy.float32) | st.floats().map(numpy.float64),
    st.sampled_from([pandas.NaT, pandas.NA, models.Colour.RED, models.Level.HIGH, models.Answer.UNKNOWN]),
    TEXT.map(Path),
)


def _with_attribute(value, name, item):
    object.__setattr__(value, name, item)
    return value


# Arrow takes each of these as a frame's cell, and so does the stock backend.
RARE_SCALARS = [
    _with_attribute(models.Money("1.50"), "currency", "CHF"),
    models.Money("-0"),
    _with_attribute(models.PreciseMoment(2026, 10, 25, 2, tzinfo=ZoneInfo("Europe/Rome"), fold=1), "nanosecond", 7),
    models.PreciseMoment(2026, 1, 1),
    models.Day(2026, 1, 1),
    models.Clock(1, fold=1),
    models.Span(-1, 2),
    models.Digest(b"a"),
    models.Buffer(b"a"),
    models.RowId(int=1),
    time(9, tzinfo=ZoneInfo("Europe/Rome")),
    time(9, tzinfo=ZoneInfo("UTC")),
    time(9, tzinfo=tz.gettz("Europe/Rome")),
    pytz.timezone("Europe/Rome").localize(datetime(2026, 7, 1)).timetz(),
    pendulum.datetime(2026, 1, 1, tz="Asia/Tokyo").timetz(),
    pyarrow.scalar(1, pyarrow.int8()),
    pyarrow.scalar(None, pyarrow.string()),
    pyarrow.scalar({"a": [float("nan")]}),
    pyarrow.scalar(1, pyarrow.timestamp("ns", "Asia/Tokyo")),
]
UNCOPYABLE = [{"a": 1, "b": 2.5}.values(), memoryview(b"abcd").cast("H"), (memoryview(b"ab"), b"c")]


def _briefly(strategy):
    """Hypothesis builds a strategy's repr, which grows manyfold with each level of recursion."""

    @st.composite
    def values(draw):
        return draw(strategy)

    return values()


def _objects(inner):
    dicts, lists = st.dictionaries(KEYS, inner, max_size=2), st.lists(inner, max_size=2)
    return st.one_of(
        st.builds(models.Pair, inner, inner),
        inner.map(lambda item: namedtuple("Row", "cell")(item)),
        st.builds(models.AllowedLine, TEXT, inner),
        st.builds(models.AllowedOrder, lists, st.integers()),
        st.builds(models.AllowedPoint, st.integers(), inner),
        st.builds(models.AllowedInvoice, no=st.integers(), extra=inner),
        st.builds(models.AllowedCustomer, full_name=st.just("a"), cents=st.integers(), other=inner),
        st.builds(_with_attribute, st.builds(models.AllowedLine, TEXT, st.none()), st.just("later"), inner),
        st.builds(_with_attribute, dicts.map(models.Tagged), st.just("tag"), inner),
        st.builds(_with_attribute, lists.map(models.Slotted), st.just("source"), inner),
        st.builds(defaultdict, st.sampled_from([list, Decimal, Counter]), dicts),
        dicts.map(OrderedDict) | dicts.map(models.Tagged),
    )


# These also hold objects, and other libraries' scalars.
RICH_VALUES = st.recursive(
    SCALARS | LIBRARY_SCALARS | st.sampled_from(RARE_SCALARS),
    lambda inner: _briefly(_containers(inner) | _objects(inner)),
    max_leaves=6,
)


def described(value):
    """Return a form that differs if any type, attribute, key order, sign, scale, unit, zone or fold does."""
    name = type(value).__name__
    if isinstance(value, BaseModel):
        return (
            name,
            described(vars(value) | dict(value)),
            sorted(value.model_fields_set),
            described(value.__pydantic_private__),
        )
    if isinstance(value, dict):
        items = [(described(key), described(item)) for key, item in value.items()]
        return name, items, getattr(value, "default_factory", None), _attributes(value)
    if isinstance(value, list | tuple):
        return name, list(map(described, value)), _attributes(value)
    if isinstance(value, set | frozenset):
        return name, sorted(map(repr, value))
    if is_dataclass(value) or attrs.has(type(value)):
        return name, _attributes(value)
    if isinstance(value, memoryview):
        return name, value.format, value.shape, value.tobytes()
    attributes = type(value).__module__ == models.__name__ and not isinstance(value, Enum) and _attributes(value)
    return name, repr(value), getattr(value, "fold", None), getattr(value, "unit", None), attributes


def _attributes(value):
    holders = ("__dict__", "__slots__", "__dataclass_fields__")
    names = {name for holder in holders for name in getattr(value, holder, ())} - {"__weakref__", "__dict__"}
    return {name: described(getattr(value, name)) for name in names if hasattr(value, name)}


def assert_identical(found, expected):
    assert described(found) == described(expected)
