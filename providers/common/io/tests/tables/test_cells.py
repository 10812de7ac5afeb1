"""Cells that an engine would change if it read the file as it is."""

import json
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import duckdb
import pandas
import polars
import pyarrow
import pytest

from airflow.providers.common.io_xcom import store_as
from support.backend import in_task, push
from support.sql import dicts, of_rows, table, types

LONG = Decimal("1234567890123456.78")
NANOS = pandas.Timestamp("2026-01-01 00:00:00.000000001")


def parquet(records):
    with in_task():
        return store_as(records, "parquet")


def arrow(cells, kind=None):
    return pyarrow.table({"a": pyarrow.array(cells, kind)})


def cells(duck, *values, cast="", **options):
    return [cell for (cell,) in duck.sql(f"SELECT a{cast} FROM {table(*values, **options)}").fetchall()]


@pytest.mark.parametrize("threshold", [1, 10**9])
@pytest.mark.parametrize("arrange", [list, iter, parquet, pandas.DataFrame, pyarrow.Table.from_pylist])
@pytest.mark.parametrize(
    "pages",
    [
        [[LONG, Decimal("0.1")], [Decimal("123456.789"), Decimal("1E-20")]],
        [[{"took": [timedelta(seconds=1.5)]}]],
        [[b"\xff\0", None]],
        [[{"b": b"\xff", "c": None}], [{"c": 1, "b": b"a"}]],
    ],
)
def test_cells_arrive_as_they_were_pushed(folder, duck, threshold, arrange, pages):
    folder.configure(threshold=threshold)
    found = cells(duck, *(arrange([{"a": cell} for cell in page]) for page in pages))
    assert found == [cell for page in pages for cell in page]


@pytest.mark.parametrize("arrange", [list, parquet, pyarrow.Table.from_pylist])
def test_long_decimal_under_keys_that_differ_by_case_keeps_its_digits(folder, duck, arrange):
    assert cells(duck, arrange([{"a": {"X": LONG, "x": 1}}]), cast=" ->> ['X', 'x']") == [[str(LONG), "1"]]


def test_cells_deep_in_lists_are_converted_up_to_a_limit(folder, duck):
    def nested(cell, depth):
        return [{"item_1": nested(cell, depth - 1)}] if depth else cell

    for cell in (nested(b"a", 6), nested("a", 30)):
        assert cells(duck, [{"a": cell}]) == [cell]
    with pytest.raises(ValueError, match="more than 12 nested lists"):
        table([{"a": nested(b"a", 30)}])


def test_struct_with_nulls_and_a_union_is_described(folder, duck):
    value = duck.sql("SELECT 1 AS n, unnest([{u: union_value(a := 1)}, NULL]) AS a")
    assert dicts(duck, f"FROM {table(value, columns=['n'])}") == [{"n": 1}] * 2


@pytest.mark.parametrize("arrange", [list, parquet, pyarrow.Table.from_pylist, polars.DataFrame])
def test_filters_find_a_nan(folder, duck, arrange):
    expression = table(arrange([{"a": 0.5}, {"a": float("nan")}]))
    for condition in ("isnan(a)", "a <> 0.5", "a > 1"):
        assert duck.sql(f"SELECT count(*) FROM {expression} WHERE {condition}").fetchall() == [(1,)]


def test_named_index_is_a_column_and_an_unnamed_one_is_not(folder, duck):
    frame = pandas.DataFrame({"n": [1, 2, 3], "id": [10, 11, 12]})
    expression = table(frame.set_index("id"), frame[frame.n != 2].iloc[::-1], frame.iloc[[0, 2, 1]].set_index("id")[:1])
    assert duck.sql(f"FROM {expression} ORDER BY ALL").fetchall() == [*[(10, 1)] * 3, (11, 2), *[(12, 3)] * 2]


def test_column_without_values_decides_no_type(folder, duck):
    blank, filled = pandas.DataFrame({"a": [float("nan")]}), pandas.DataFrame({"a": ["SAVE"]})
    assert cells(duck, blank, filled, arrow([None], "date32"), cast=" LIKE 'SA%'") == [None, True, None]
    assert cells(duck, blank, cast=" LIKE 'SA%'") == [None]
    assert types(duck, table(arrow([None], "date32"), [{"a": None}])) == {"a": "DATE"}
    nested = arrow([{"b": None}], pyarrow.struct({"b": "double"})), polars.DataFrame({"a": [{"b": "x"}]})
    assert cells(duck, *nested) == [{"b": None}, {"b": "x"}]


@pytest.mark.parametrize("threshold", [1, 10**9])
@pytest.mark.parametrize("arrange", [list, iter, parquet])
def test_nan_that_stands_for_missing_text_is_null(folder, duck, arrange, threshold):
    folder.configure(threshold=threshold)
    blank, filled = [{"a": float("nan"), "x": float("nan")}] * 300, [{"a": "SAVE", "x": 1.5}, {"a": "NaN", "x": 2.5}]
    for pages in ([blank + filled], [blank, filled]):
        query = "SELECT count(*) FILTER (a LIKE 'SA%'), count(a), count(*) FILTER (isnan(x)) FROM "
        assert duck.sql(query + table(*map(arrange, pages))).fetchall() == [(1, 2, 300)]


@pytest.mark.parametrize("width", [201, 1500])
@pytest.mark.parametrize("arrange", [dict, lambda record: [record]])
def test_wide_records_get_no_guessed_types(folder, duck, width, arrange):
    record = {f"c{n}": n for n in range(width)} | {"code": "10-11-12", "big": 2**70 + 1}
    assert dicts(duck, f"FROM {table(arrange(record))}") == [record]


def test_far_date_beside_nanoseconds_is_kept_or_an_error(folder, duck):
    far = [{"a": datetime(9999, 12, 31)}]
    whole = pandas.DataFrame({"a": [NANOS.floor("us")]}).astype("M8[ns]")
    assert cells(duck, far, whole) == [datetime(9999, 12, 31), datetime(2026, 1, 1)]
    for page in (far, parquet(far)):
        with pytest.raises(duckdb.Error, match="after 2261.*columns="):
            cells(duck, page, pandas.DataFrame({"a": [NANOS]}))
    found = cells(duck, far, pandas.DataFrame({"a": [NANOS]}), columns={"a": "TIMESTAMP"})
    assert found == [datetime(9999, 12, 31), datetime(2026, 1, 1)]


@pytest.mark.parametrize("arrange", [list, pandas.DataFrame, parquet])
def test_pandas_cells_are_typed(folder, duck, arrange):
    records = [
        {
            "at": NANOS,
            "zoned": pandas.Timestamp("2026-01-01", tz="Asia/Tokyo"),
            "took": pandas.Timedelta("-1h"),
            "n": 1,
        },
        {"at": pandas.NaT, "zoned": pandas.NaT, "took": pandas.NaT, "n": pandas.NA},
    ]
    assert duck.sql(f'SELECT epoch_ns("at"), zoned, took, n + 1 FROM {table(arrange(records))}').fetchall() == [
        (NANOS.value, datetime(2025, 12, 31, 15, tzinfo=UTC), timedelta(hours=-1), 2),
        (None, None, None, None),
    ]


@pytest.mark.parametrize("arrange", [list, pandas.DataFrame])
def test_nanoseconds_of_a_duration_are_cut_only_on_request(folder, duck, arrange):
    value = arrange([{"a": pandas.Timedelta(1001)}])
    with pytest.raises(ValueError, match="nanoseconds in column 'a'.*INTERVAL"):
        table(value)
    assert cells(duck, value, columns={"a": "INTERVAL"}) == [timedelta(microseconds=1)]


@pytest.mark.parametrize("frequency", ["Y", "Q", "M", "W", "D"])
def test_period_is_the_day_on_which_it_starts(folder, duck, frequency):
    periods = pandas.PeriodIndex(["2020-02-13", "1950-07-01"], freq=frequency)
    assert cells(duck, pandas.DataFrame({"a": periods})) == [period.start_time.date() for period in periods]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (polars.DataFrame({"a": polars.Series([2**100, -3, None], dtype=polars.Int128)}), [2**100, -3, None]),
        (polars.DataFrame({"a": [time(1, 2, 3)]}), [time(1, 2, 3)]),
        (arrow([LONG], pyarrow.decimal256(30, 2)), [LONG]),
        (arrow([[("k", timedelta(1))]], pyarrow.map_(pyarrow.string(), pyarrow.duration("s"))), [{"k": timedelta(1)}]),
        (arrow([1, 0], pyarrow.bool8()), [True, False]),
        (arrow([(0, 2, 3000)], pyarrow.month_day_nano_interval()), [timedelta(2, 0, 3)]),
    ],
)
def test_types_of_libraries_give_their_cells(folder, duck, value, expected):
    assert list(map(repr, cells(duck, value))) == list(map(repr, expected))


@pytest.mark.parametrize(
    "value",
    [arrow([LONG], pyarrow.decimal256(50, 2)), pandas.DataFrame({"a": pandas.PeriodIndex(["2020"], freq="Q-MAR")})],
)
def test_type_that_duckdb_would_misread_is_refused_unless_left_out(folder, duck, value):
    with pytest.raises(ValueError, match="column 'a', which DuckDB cannot read exactly"):
        table(value)
    assert dicts(duck, f"FROM {table(value, [{'b': 1}], columns=['b'])}") == [{"b": None}, {"b": 1}]


@pytest.mark.parametrize("arrange", [parquet, lambda records: pandas.DataFrame(records, dtype=object)])
def test_columns_that_parquet_holds_as_json_are_typed(folder, duck, arrange):
    records = [
        {"price": 10, "big": 2**70 + 1, "pair": (date(2026, 1, 1), None), "of": {"n": 2**70, "b": b"\xff"}, "any": 1},
        {"price": 9.5, "big": None, "pair": (), "of": None, "any": "x"},
    ]
    expression = table(arrange(records))
    assert list(types(duck, expression).values()) == [
        "DOUBLE",
        "HUGEINT",
        "DATE[]",
        "STRUCT(n HUGEINT, b BLOB)",
        "JSON",
    ]
    assert dicts(duck, f"FROM {expression}") == [
        record | {"pair": list(record["pair"]), "any": json.dumps(record["any"])} for record in records
    ]
    assert duck.sql(f"SELECT big FROM {table(arrange(records), columns={'big': 'TEXT'})}").fetchall()[0] == (
        str(2**70 + 1),
    )


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("plain", [{"code": "10-11-12"}]),
        ("bytes", [{"a": {"b": b"\xff"}}]),
        ("long decimal", [{"a": LONG}]),
        ("wide", [{f"c{n}": "10-11-12" for n in range(201)}]),
        ("named tuples", [{"id": 1, "code": "x"}]),
        ("indexed", [{"id": 10, "n": 1}, {"id": 11, "n": 2}, {"id": 12, "n": 3}]),
        ("filtered", [{"n": 1}, {"n": 3}, {"n": 2}]),
        ("period", [{"a": date(2020, 1, 1)}]),
    ],
)
def test_files_of_format_version_1_give_the_same_cells(folder, duck, name, expected):
    released = Path(__file__).with_name("format_1")
    row = json.loads((released / "rows.json").read_text().replace("file:///xcom", folder.base))[name]
    path = row["__data__"]["path"]
    folder.write(path, (released / path.rpartition("/")[2]).read_bytes())
    assert dicts(duck, f"FROM {of_rows(row, push([]))}") == expected
    assert len(folder.files()) == (2 if name == "plain" else 3)
