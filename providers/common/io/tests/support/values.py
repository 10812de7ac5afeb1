"""Generated values, and a comparison that is stricter than ``==``."""

from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

from hypothesis import strategies as st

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
    """Return a form that differs if any type, key order, sign, scale, zone or fold does."""
    if isinstance(value, dict):
        return type(value).__name__, [(described(key), described(item)) for key, item in value.items()]
    if isinstance(value, list | tuple):
        return type(value).__name__, list(map(described, value))
    if isinstance(value, set | frozenset):
        return type(value).__name__, sorted(map(repr, value))
    return type(value).__name__, repr(value), getattr(value, "fold", None), getattr(value, "unit", None)


def assert_identical(found, expected):
    assert described(found) == described(expected)
