"""Generated frames, tables and arrays, and a comparison that misses no dtype, level, null or cell type."""

from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pendulum
import polars as pl
import pyarrow as pa
from dateutil import tz
from hypothesis import strategies as st
from hypothesis.extra import numpy as numpy_st

from support import models
from support.values import RARE_SCALARS, UNCOPYABLE, VALUES, described

WORDS = st.text("abé\0", max_size=2)
SMALL = st.integers(-3, 3)
DAYS = st.dates(date(1900, 1, 1), date(2200, 1, 1))
MOMENTS = st.datetimes(datetime(1990, 1, 1), datetime(2030, 1, 1)).map(lambda moment: moment.replace(fold=0))
ZONES = st.sampled_from([UTC, ZoneInfo("Europe/Rome"), tz.gettz("Europe/Rome"), timezone(timedelta(hours=5.5))])
FLAT_ARRAYS = numpy_st.arrays(st.sampled_from(["i1", "u8", "f4", "f8", "?", "U2", "M8[us]"]), st.integers(0, 2))


def objects(cells):
    return np.fromiter(cells, object, len(cells))


RARE_CELLS = [*RARE_SCALARS, *UNCOPYABLE, np.arange(2).view(models.Vector)]
# Each is a column's cells. Most make one type of Parquet's, and a few rows of another kind make JSON of it.
CELLS = [
    WORDS,
    st.integers(),
    SMALL | st.floats(),
    st.booleans(),
    st.decimals(-99, 99, places=2) | st.decimals(allow_nan=False),
    DAYS,
    DAYS.map(lambda day: pendulum.date(day.year, day.month, day.day)),
    MOMENTS,
    st.builds(lambda moment, zone: moment.replace(tzinfo=UTC).astimezone(zone), MOMENTS, ZONES),
    MOMENTS.map(pd.Timestamp),
    MOMENTS.map(lambda moment: pd.Timestamp(moment, tz="UTC").tz_convert("Europe/Rome").as_unit("s")),
    SMALL.map(lambda seconds: pd.Timedelta(seconds=seconds)),
    SMALL.map(np.int8),
    st.floats(width=32).map(np.float32),
    st.binary(max_size=2),
    st.binary(max_size=2).map(bytearray),
    st.uuids(),
    st.tuples(SMALL, WORDS),
    st.tuples(SMALL | st.none(), SMALL | st.floats()),
    st.sets(SMALL | DAYS, max_size=2) | st.frozensets(WORDS, max_size=2),
    st.lists(SMALL | st.floats() | st.none(), max_size=2),
    st.dictionaries(st.sampled_from("ab"), SMALL | st.floats() | st.lists(WORDS, max_size=1) | FLAT_ARRAYS),
    FLAT_ARRAYS,
    numpy_st.arrays("f4", st.integers(0, 2)),
    numpy_st.arrays([("a", "i8"), ("b", "i4")], st.integers(0, 3)).map(lambda records: records["a"]),
    numpy_st.arrays(st.sampled_from(["f2", ">i4", "?"]), st.integers(0, 3)).map(lambda array: array[::-1]),
    numpy_st.arrays("i2", numpy_st.array_shapes(min_dims=0, max_dims=2, min_side=0, max_side=2)),
    st.lists(FLAT_ARRAYS | WORDS | st.none(), max_size=2).map(objects),
    st.lists(st.booleans(), max_size=2).map(lambda mask: np.ma.MaskedArray(np.arange(len(mask)), mask)),
    st.sampled_from(RARE_CELLS),
    VALUES,
]


def exactly(cells, rows):
    return st.lists(cells, min_size=rows, max_size=rows)


def any_cells(rows, nulls=(None,)):
    kinds = st.lists(st.sampled_from(CELLS), min_size=1, max_size=2)
    return kinds.flatmap(lambda chosen: exactly(st.one_of(*chosen, *chosen, st.sampled_from(nulls)), rows))


def _typed(cells, dtype):
    return lambda rows: exactly(cells | st.none(), rows).map(lambda values: pd.array(values, dtype))


def _zoned(rows):
    def build(moments, zone, unit):
        return pd.DatetimeIndex(moments, tz="UTC").tz_convert(zone).as_unit(unit).array

    return st.builds(build, exactly(MOMENTS | st.none(), rows), ZONES, st.sampled_from(["s", "us", "ns"]))


_ENTRIES = st.sampled_from(
    [
        pd.Index(["z", "b", "a"]),
        pd.Index(["z", "b"], dtype=object),
        pd.Index([2**62 + 1, 2, 1]),
        pd.Index([True, False]),
        pd.Index([UUID(int=2), UUID(int=1)]),
        pd.Index([Decimal("2.50"), Decimal(1)]),
        pd.Index([10, 9.5], dtype=object),
        pd.Index(["2026-01-01", date(2026, 1, 1), (1, 2)], tupleize_cols=False),
        pd.date_range("2026", periods=2, tz="Asia/Tokyo"),
        pd.period_range("2026-01", periods=2, freq="M"),
        pd.interval_range(0, 2),
        pd.interval_range(pd.Timestamp("2026", tz="UTC"), periods=2),
        pd.IntervalIndex.from_tuples([(0, 2), (1, 3)]),
        pd.Index([], dtype=object),
    ]
)


def _categoricals(rows):
    def with_codes(entries):
        codes = exactly(st.integers(-1, len(entries) - 1), rows)
        return st.builds(pd.Categorical.from_codes, codes, st.just(entries), st.booleans())

    return _ENTRIES.flatmap(with_codes)


_KEYS = [
    lambda rows: exactly(SMALL, rows).map(lambda values: np.array(values, "i8")),
    lambda rows: exactly(WORDS | SMALL | DAYS, rows).map(objects),
    _typed(SMALL.map(float), "float64"),
    _typed(WORDS, "str"),
    _typed(SMALL, "Int8"),
    _zoned,
    _categoricals,
]
_COLUMNS = [
    *_KEYS,
    lambda rows: numpy_st.arrays(st.sampled_from(["u8", "f2", "f4", "?", "c16", "m8[s]", "M8[ns]"]), rows),
    _typed(WORDS, "string[python]"),
    _typed(st.booleans(), "boolean"),
    _typed(st.floats(), "Float64"),
    _typed(DAYS, "period[M]"),
    _typed(SMALL.map(float), "Sparse[float64]"),
    _typed(st.lists(SMALL, max_size=2), pd.ArrowDtype(pa.list_(pa.int8()))),
    *[lambda rows: any_cells(rows, (None, np.nan, pd.NA, pd.NaT)).map(objects)] * 8,
]
_FREQUENCIES = [
    "D",
    "W-TUE",
    pd.DateOffset(months=1),
    pd.DateOffset(days=2, hours=3),
    pd.offsets.CustomBusinessDay(holidays=["2026-02-02"], weekmask="Mon Tue Sat"),
    pd.offsets.CustomBusinessHour(start="10:00", holidays=["2026-02-02"]),
]
LABELS = st.sampled_from(["a", "b", "c", "a.b", "", "__index_level_0__", 0, 1.5, None, ("a", 1), date(2026, 1, 1)])


def _one_of(makers, rows):
    return st.sampled_from(makers).flatmap(lambda make: make(rows))


def indexes(rows):
    flat = st.builds(lambda keys, name: pd.Index(keys, dtype=keys.dtype, name=name), _one_of(_KEYS, rows), LABELS)
    return st.one_of(
        st.just(pd.RangeIndex(rows)),
        LABELS.map(lambda name: pd.RangeIndex(10, 10 + 2 * rows, 2, name=name)),
        st.sampled_from(_FREQUENCIES).map(lambda freq: pd.date_range("2026-01-31", periods=rows, freq=freq)),
        flat,
        st.lists(flat, min_size=1, max_size=2).map(pd.MultiIndex.from_arrays),
    )


@st.composite
def pandas_frames(draw):
    rows = draw(st.integers(0, 4))
    columns = draw(st.lists(_one_of(_COLUMNS, rows), max_size=3))
    frame = pd.DataFrame({n: pd.Series(values, dtype=values.dtype) for n, values in enumerate(columns)}, range(rows))
    frame.index = draw(indexes(rows))
    frame.columns = draw(st.just(list("abc"[: len(columns)])) | exactly(LABELS, len(columns)) | indexes(len(columns)))
    return frame


_ARROW_LEAVES = [
    (SMALL, pa.int8()),
    (st.integers(0, 2**64 - 1), pa.uint64()),
    (st.floats(), pa.float64()),
    (st.booleans(), pa.bool_()),
    (st.none(), pa.null()),
    (WORDS, pa.string()),
    (WORDS, pa.large_string()),
    (st.binary(min_size=2, max_size=2), pa.binary(2)),
    (DAYS, pa.date64()),
    (SMALL, pa.timestamp("s", "Asia/Tokyo")),
    (SMALL, pa.timestamp("ns")),
    (SMALL, pa.duration("s")),
    (st.integers(0, 9), pa.time32("s")),
    (st.decimals(-9, 9, places=1), pa.decimal256(50, 1)),
    (st.uuids().map(lambda value: value.bytes), pa.uuid()),
    (st.tuples(SMALL, SMALL, SMALL), pa.month_day_nano_interval()),
    (st.just({}), pa.struct([])),
]


@st.composite
def arrow_arrays(draw, rows, depth=2):
    """Arrays of nested types, each a slice of a longer one."""
    skipped = draw(st.integers(0, 1))
    rows += skipped
    layouts = ["leaf", "dictionary", *(["list", "large list", "pairs", "map", "struct", "union"] if depth else ())]
    layout, mask = draw(st.sampled_from(layouts)), pa.array(draw(exactly(st.booleans(), rows)), pa.bool_())
    if layout == "leaf":
        cells, kind = draw(st.sampled_from(_ARROW_LEAVES))
        array = pa.array(draw(exactly(cells | st.none(), rows)), kind)
    elif layout == "dictionary":
        entries = pa.array(draw(st.sampled_from([["z", "b", "a"], [9, 7, 8], [b"z", b"", b"a"], [0.5, 0.0, 2.0]])))
        indices = pa.array(draw(exactly(st.none() | st.integers(0, 2), rows)), draw(st.sampled_from(["i1", "i4"])))
        array = pa.DictionaryArray.from_arrays(indices, entries, ordered=draw(st.booleans()))
    elif layout == "struct":
        array = pa.StructArray.from_arrays(draw(exactly(arrow_arrays(rows, depth - 1), 2)), ["x", "y"], mask=mask)
    elif layout == "union":
        tags = pa.array(draw(exactly(st.integers(0, 1), rows)), "i1")
        array = pa.UnionArray.from_sparse(tags, draw(exactly(arrow_arrays(rows, depth - 1), 2)))
    elif layout == "pairs":
        array = pa.FixedSizeListArray.from_arrays(draw(arrow_arrays(2 * rows, depth - 1)), 2, mask=mask)
    else:
        lengths = [0 if is_null else draw(st.integers(0, 2)) for is_null in mask.to_pylist()]
        offsets, items = pa.array(np.cumsum([0, *lengths]), "i4"), draw(arrow_arrays(sum(lengths), depth - 1))
        if layout == "map":
            array = pa.MapArray.from_arrays(offsets, pa.array(range(len(items)), "i8"), items, mask=mask)
        else:
            array = (pa.ListArray if layout == "list" else pa.LargeListArray).from_arrays(offsets, items, mask=mask)
    return array[skipped:]


@st.composite
def arrow_tables(draw):
    arrays = draw(st.lists(arrow_arrays(draw(st.integers(0, 3))), min_size=1, max_size=3))
    metadata = draw(st.sampled_from([None, {"source": "test"}]))
    return pa.table(arrays, names=["a", "a.x", "c"][: len(arrays)], metadata=metadata)


_POLARS_COLUMNS = [
    (st.integers(-(2**100), 2**100), pl.Int128),
    (st.integers(0, 255), pl.UInt8),
    (st.floats(), pl.Float64),
    (WORDS, pl.String),
    (WORDS, pl.Categorical),
    (st.sampled_from("ab"), pl.Enum(["z", "b", "a"])),
    (st.binary(max_size=2), pl.Binary),
    (MOMENTS, pl.Datetime("ns")),
    (st.times(), pl.Time),
    (st.decimals(-9, 9, places=1), pl.Decimal(5, 1)),
    (st.none(), pl.Null),
    (exactly(SMALL, 2), pl.Array(pl.Int8, 2)),
    (st.lists(st.sampled_from("ab"), max_size=2), pl.List(pl.Enum(["b", "a"]))),
    (st.fixed_dictionaries({"x": st.lists(DAYS, max_size=1)}), pl.Struct({"x": pl.List(pl.Date)})),
]


@st.composite
def polars_frames(draw):
    rows, kinds = draw(st.integers(0, 3)), draw(st.lists(st.sampled_from(_POLARS_COLUMNS), min_size=1, max_size=3))
    return pl.DataFrame(
        [pl.Series(f"c{n}", draw(exactly(cells | st.none(), rows)), dtype) for n, (cells, dtype) in enumerate(kinds)]
    )


_SHAPES = numpy_st.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=2)
NUMPY_ARRAYS = st.one_of(
    numpy_st.arrays(numpy_st.scalar_dtypes() | numpy_st.array_dtypes() | numpy_st.unicode_string_dtypes(), _SHAPES),
    _SHAPES.flatmap(lambda shape: any_cells(int(np.prod(shape))).map(lambda cells: objects(cells).reshape(shape))),
    st.lists(st.tuples(SMALL, WORDS), max_size=2).map(lambda rows: np.array(rows, [("n", "i2"), ("text", "O")])),
)


def in_full(value):
    """Return a form of a value that is equal only for one that no program could tell from it."""
    if isinstance(value, pd.DataFrame):
        return "frame", in_full(value.index), in_full(value.columns), [in_full(c.array) for _, c in value.items()]
    if isinstance(value, pd.Series):
        return "series", in_full(value.name), in_full(value.index), in_full(value.array)
    if isinstance(value, pd.MultiIndex):
        levels = [in_full(level.rename(None)) for level in value.levels]
        return in_full(list(value.names)), levels, [codes.tolist() for codes in value.codes]
    if isinstance(value, pd.Index):
        return type(value), in_full(value.name), getattr(value, "freq", None), in_full(value.array)
    if isinstance(value, pd.Categorical):
        categories = in_full(value.categories.array)
        return "categorical", value.ordered, categories, value.codes.tolist()
    if isinstance(value, pd.api.extensions.ExtensionArray):
        if type(value) is pd.arrays.NumpyExtensionArray:
            return in_full(np.asarray(value))
        is_counted = isinstance(value, pd.arrays.DatetimeArray | pd.arrays.TimedeltaArray)
        return type(value), value.dtype, repr(value.dtype), value.asi8.tolist() if is_counted else in_full(list(value))
    if isinstance(value, np.ndarray):
        return type(value), value.dtype, value.shape, in_full(value.tolist())
    if isinstance(value, pa.Table | pa.RecordBatch):
        return type(value), value.schema, value.schema.metadata or None, [_arrow_cells(c) for c in value.columns]
    if isinstance(value, pa.Array | pa.ChunkedArray):
        return type(value), value.type, _arrow_cells(value)
    if isinstance(value, pl.DataFrame):
        return list(map(in_full, value.get_columns()))
    if isinstance(value, pl.Series):
        return value.name, value.dtype, repr(value.to_list())
    if isinstance(value, dict):
        return type(value), [(in_full(key), in_full(item)) for key, item in value.items()]
    return (type(value), list(map(in_full, value))) if isinstance(value, list | tuple) else described(value)


def _arrow_cells(column):
    chunks = [chunk for chunk in getattr(column, "chunks", [column]) if len(chunk)]
    order = chunks[0].dictionary.to_pylist() if chunks and getattr(column.type, "ordered", False) else None
    # Older releases of Arrow misread a slice of a union, so copy each chunk first.
    return repr([cell for chunk in chunks for cell in pa.concat_arrays([chunk]).to_pylist()]), order


def assert_same(found, expected):
    assert in_full(found) == in_full(expected)
