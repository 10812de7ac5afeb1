import json
import math
import random
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow.providers.common.io_xcom.errors import XComFileError
from airflow.providers.common.io_xcom.tables.arrow.batches import batches_of
from support.backend import facts, pull, push
from support.sql import dicts, of_rows
from support.tables import frame, pushed_as, view

TEXTS = st.text(max_size=5) | st.sampled_from(['},{"a":', "\\", '\\"', "NaN", "2020-01-01"])
ZONES = st.sampled_from([UTC, timezone(timedelta(hours=5, minutes=30)), timezone(-timedelta(seconds=3208))])
SMALL_INTEGERS = st.integers(-1000, 1000)
DECIMALS = st.builds(Decimal.scaleb, st.integers(-(10**20), 10**20).map(Decimal), st.integers(-8, 2))
SCALARS = [
    st.none(),
    st.booleans(),
    SMALL_INTEGERS,
    st.integers(-(2**100), 2**100),
    st.floats(),
    st.floats() | SMALL_INTEGERS,
    DECIMALS,
    DECIMALS | SMALL_INTEGERS,
    TEXTS,
    TEXTS | SMALL_INTEGERS | st.booleans() | st.lists(SMALL_INTEGERS, max_size=2),
    st.binary(max_size=5),
    st.uuids(),
    st.dates(),
    st.times().map(lambda clock: clock.replace(fold=0)),
    st.datetimes(),
    st.datetimes(datetime(2, 1, 1), datetime(9998, 1, 1), timezones=ZONES),
    st.timedeltas(timedelta(days=-(10**6)), timedelta(days=10**6)),
]


def records_of(fields):
    return st.fixed_dictionaries({}, optional={name: cells | st.none() for name, cells in fields.items()})


def fields_of(kinds):
    return st.dictionaries(st.sampled_from(["b", "a", "a.b", 'é "c"']), kinds, min_size=1, max_size=3)


KINDS = st.recursive(
    st.sampled_from(SCALARS),
    lambda inner: inner.map(lambda cells: st.lists(cells | st.none(), max_size=3)) | fields_of(inner).map(records_of),
    max_leaves=3,
)
WAYS = st.sampled_from(["small", "json", "jsonl", "parquet"])
PAGES = fields_of(KINDS).flatmap(
    lambda fields: st.lists(
        st.tuples(WAYS, st.lists(records_of(fields).filter(bool), max_size=4)), min_size=1, max_size=3
    )
)


def same(found, wanted, kind):
    """A table has a cell for every name, and JSON text where a column mixes types."""
    if found is None or wanted is None:
        return found is wanted
    if kind == pa.json_():
        return without_nulls(json.loads(found)) == without_nulls(wanted)
    if pa.types.is_struct(kind):
        return wanted.keys() <= found.keys() and all(same(found[f.name], wanted.get(f.name), f.type) for f in kind)
    if pa.types.is_list(kind):
        return len(found) == len(wanted) and all(map(same, found, wanted, [kind.value_type] * len(found)))
    if isinstance(wanted, float):
        return repr(found) == repr(wanted)
    return found == wanted and isinstance(found, bool) == isinstance(wanted, bool)


def without_nulls(value):
    return {name: without_nulls(v) for name, v in value.items() if v is not None} if isinstance(value, dict) else value


def loaded(value, kind):
    """DuckDB also gives a mixed column as text."""
    if value is None or not (kind == pa.json_() or pa.types.is_nested(kind)):
        return value
    if isinstance(value, str):
        return json.loads(value)
    if pa.types.is_list(kind):
        return [loaded(item, kind.value_type) for item in value]
    return {field.name: loaded(value[field.name], field.type) for field in kind}


@settings(max_examples=settings().max_examples // 2)
@given(PAGES)
def test_cells_are_those_of_a_pull_and_of_xcom_table(folder, duck, pages):
    folder.configure(threshold=10**6)
    rows = [push(page) if way == "small" else pushed_as(page, way) for way, page in pages]
    pulled = [record | {"part": index} for index, row in enumerate(rows) for record in pull(row)]
    table = frame(*rows, index_column="part")
    table.validate(full=True)
    kind, found = pa.list_(pa.struct(table.schema)), table.to_pylist()

    assert table.column_names == [
        *dict.fromkeys(name for record in pulled for name in record if name != "part"),
        "part",
    ]
    assert same(found, pulled, kind), (found, pulled)
    in_sql = dicts(duck, f"FROM {of_rows(*rows, index_column='part')} ORDER BY part")
    assert all(list(record) == table.column_names for record in in_sql)
    by_part = sorted(loaded(in_sql, kind), key=lambda record: record["part"])
    unmatched = list(found)
    for record in by_part:
        unmatched.pop([same(row, record, kind.value_type) for row in unmatched].index(True))
    assert not unmatched


@pytest.mark.parametrize("format", ["json", "jsonl"])
def test_long_json_is_read_in_short_batches(folder, format):
    seeded = random.Random(1)
    words = ['},{"id":', "]", "[{", '\\"', "\\", '"', "é", "plain", "\n"]
    records = [
        {"id": n, "text": "".join(seeded.choices(words, k=12)), "items": [{"id": seeded.choice(words)}] * (n % 7)}
        for n in range(30_000)
    ]
    records[9000]["text"] = '"},{' * 500_000
    batches = list(batches_of(view(pushed_as(records, format))))
    assert len(batches) > 2
    assert pa.Table.from_batches(batches).to_pylist() == records


def test_frames_keep_integers_beside_nulls_and_nan_apart_from_null(folder):
    key = UUID(int=7)
    row = push([{"n": 2**62 + 1, "x": math.nan, "key": key, "any": 1}, {"n": None, "x": None, "any": "one"}])
    as_pandas, as_polars = frame(row, kind=" Pandas"), frame(row, kind="polars")
    for columns in (pa.table(as_pandas).to_pydict(), as_polars.to_dict(as_series=False)):
        assert repr(columns) == repr(
            {"n": [2**62 + 1, None], "x": [math.nan, None], "key": [str(key), None], "any": ["1", '"one"']}
        )
    assert (type(as_pandas), type(as_polars)) == (pd.DataFrame, pl.DataFrame)


def test_frames_of_any_library_share_one_table(folder):
    moment = datetime(2020, 1, 2, 3, tzinfo=UTC)
    first = pd.DataFrame(
        {
            "id": [10],
            "kind": pd.Categorical(["a"]),
            "at": pd.DatetimeIndex([moment]).tz_convert("Asia/Tokyo").as_unit("ns"),
            "month": pd.PeriodIndex(["2020-03"], freq="M"),
            "took": pd.to_timedelta([1], unit="s"),
        }
    ).set_index("id")
    second = pl.DataFrame({"id": [11.5], "big": pl.Series([2**100], dtype=pl.Int128), "kind": ["b"]})
    second = second.with_columns(took=pl.duration(seconds=2, time_unit="ms"))
    third = pa.table({"tags": pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int8())), "clock": [time(1, 2)]})
    found = frame(push(first), push(second), push(third)).to_pylist()
    assert list(map(without_nulls, found)) == [
        {"id": 10.0, "kind": "a", "at": moment, "month": date(2020, 3, 1), "took": timedelta(seconds=1)},
        {"id": 11.5, "kind": "b", "big": 2**100, "took": timedelta(seconds=2)},
        {"tags": [("k", 1)], "clock": time(1, 2)},
    ]


def test_each_encoding_of_a_library_gives_its_plain_cells(folder):
    cells = {"text": ["a", None], "lists": [[1, 2], None], "raw": [b"ab", None], "number": [1.5, None]}
    cells |= {"clock": [time(1), None], "day": [date(2020, 1, 1), None], "struct": [{"a": ["b"]}, None]}
    kinds = [pa.string_view(), pa.list_(pa.uint64(), 2), pa.binary(2), pa.float32(), pa.time32("s"), pa.date64()]
    kinds.append(pa.struct({"a": pa.large_list(pa.dictionary(pa.int8(), pa.string()))}))
    arrow = pa.table(cells, pa.schema(zip(cells, kinds, strict=True)))
    polars = pl.DataFrame(cells, schema_overrides={"text": pl.Enum(["a"]), "lists": pl.Array(pl.Int8, 2)})
    rows = push(arrow), push(polars), push(pd.DataFrame(cells).convert_dtypes())
    assert frame(*rows).to_pydict() == {name: column * 3 for name, column in cells.items()}
    assert frame(push(pa.table({"empty": [{}, None]}))).to_pydict() == {"empty": [{}, None]}


def test_duckdb_intervals_are_durations_unless_they_have_months(folder, duck):
    assert frame(push(duck.sql("SELECT INTERVAL '2 days 1 second' AS took")))["took"].to_pylist() == [timedelta(2, 1)]
    with pytest.raises(ValueError, match="column 'took' that is outside the range of duration"):
        frame(push(duck.sql("SELECT INTERVAL '1 month' AS took")))


def test_tuples_and_a_stock_file_are_tables(folder):
    folder.write(stock := f"{folder.base}/dag/run/task/0b0ea31a-1d6e-4c77-8a8e-2d8c4d6b8f00", b'[{"id": 3, "x": NaN}]')
    found = frame(push([(1, 2.5)]), stock, columns=["id", "x"])
    assert repr(found.to_pydict()) == "{'id': [1, 3], 'x': [2.5, nan]}"


def test_no_rows_keep_their_columns(folder):
    empty = pa.table({"id": pa.array([], pa.int64()), "name": pa.array([], pa.string())})
    assert frame(push(empty), push([])) == empty
    assert frame(push([]), kind="polars").shape == (0, 0)


@pytest.mark.parametrize(
    "pages", [[[{"v": 2**127 - 1}]], [[{"v": datetime.max}], pd.DataFrame({"v": [pd.Timestamp(1)]})]]
)
def test_value_outside_its_column_is_an_error_that_shows_no_cell(folder, pages):
    with pytest.raises(ValueError, match="column 'v' that is outside the range") as raised:
        frame(*map(push, pages))
    assert raised.value.__suppress_context__
    assert "17014" not in str(raised.value)
    assert "9999" not in str(raised.value)


def test_only_named_columns_are_fetched_from_parquet(s3):
    noise = random.Random(2).randbytes(2**20)
    row = push(pa.table({"id": [1], "noise": [noise], "name": ["a"]}))
    data = s3.read(facts(row)["path"])
    s3.write(facts(row)["path"], data[:1000] + bytes(2**19) + data[1000 + 2**19 :])
    assert frame(row, columns=["name", "id"]).to_pydict() == {"name": ["a"], "id": [1]}
    with pytest.raises(XComFileError, match="checksum"):
        frame(row)


def test_unknown_kind_and_types_are_refused(folder):
    with pytest.raises(ValueError, match="no kind of frame 'spark'"):
        frame(push([{"a": 1}]), kind="spark")
    with pytest.raises(TypeError, match="list of names"):
        frame(push([{"a": 1}]), columns={"a": "INT"})
