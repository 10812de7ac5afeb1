"""Generated values, and a comparison that is stricter than ``==``."""

from dataclasses import is_dataclass
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import attrs
from hypothesis import strategies as st
from pydantic import BaseModel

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
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.one_of(
        st.lists(inner | st.binary(max_size=4), max_size=4),
        st.lists(inner, max_size=3).map(tuple),
        st.dictionaries(KEYS, inner, max_size=4),
        st.lists(st.dictionaries(st.sampled_from("abc"), inner), max_size=4),
        st.dictionaries(HASHABLE, inner, max_size=3),
        st.sets(HASHABLE, max_size=3),
    ),
    max_leaves=15,
)


def described(value):
    """Return a form that differs if any type, attribute, key order, sign, scale, unit, zone or fold does."""
    name = type(value).__name__
    if isinstance(value, BaseModel):
        return name, described(dict(value)), sorted(value.model_fields_set), described(value.__pydantic_private__)
    if isinstance(value, dict):
        items = [(described(key), described(item)) for key, item in value.items()]
        return name, items, getattr(value, "default_factory", None), _attributes(value)
    if isinstance(value, list | tuple):
        return name, list(map(described, value)), _attributes(value)
    if isinstance(value, set | frozenset):
        return name, sorted(map(repr, value))
    if is_dataclass(value) or attrs.has(type(value)):
        return name, _attributes(value)
    return name, repr(value), getattr(value, "fold", None), getattr(value, "unit", None)


def _attributes(value):
    names = {*getattr(value, "__dict__", ()), *getattr(value, "__slots__", ())} - {"__weakref__", "__dict__"}
    return {name: described(getattr(value, name)) for name in names if hasattr(value, name)}


def assert_identical(found, expected):
    assert described(found) == described(expected)
