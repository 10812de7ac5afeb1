"""``xcom_table``'s SQL for given rows. Finding the rows is tested with real Dags, in test_lookup."""

import json
import uuid
from collections import namedtuple
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import jinja2
import pandas
import polars
import pytest
from airflow.providers.common.sql.hooks.sql import DbApiHook
from hypothesis import given
from hypothesis import strategies as st

from airflow.providers.common.io_xcom import store_as
from airflow.providers.common.io_xcom.compat import serde
from airflow.providers.common.io_xcom.errors import XComFileError
from support.backend import facts, in_task, pull, push
from support.sql import dicts, of_rows, table, types

BOTH_SIDES = pytest.mark.parametrize("threshold", [0, 1, 10**9])


@BOTH_SIDES
def test_late_floats_and_late_keys_are_not_lost(folder, duck, threshold):
    folder.configure(threshold=threshold)
    expression = table([{"n": 1}] * 30_000 + [{"n": 0.4}] * 10 + [{"late": "x"}])
    assert duck.sql(f"SELECT round(sum(n), 6), max(late) FROM {expression}").fetchall()[0] == (30004, "x")


SCALARS = [
    st.booleans(),
    st.integers(-(2**126), 2**126),
    st.floats(allow_nan=False) | st.integers(-1000, 1000),
    st.decimals(-(10**20), 10**20, places=9) | st.integers(-1000, 1000),
    st.text(max_size=8),
    st.dates(),
    st.datetimes(),
    st.datetimes(datetime(1980, 1, 1), datetime(2030, 1, 1), timezones=st.sampled_from([UTC, ZoneInfo("Asia/Tokyo")])),
    st.times(),
    st.timedeltas(timedelta(days=-9999), timedelta(days=9999)),
    st.uuids(),
]
NAMES = st.text(st.sampled_from("ab '\";-{}%?$\\\n/*é:.,"), min_size=1, max_size=4)


def struct_of(fields):
    return st.fixed_dictionaries({name: st.none() | cell for name, cell in fields.items()})


COLUMN_TYPES = st.recursive(
    st.sampled_from(SCALARS),
    lambda inner: (
        inner.map(lambda cell: st.lists(st.none() | cell, max_size=3))
        | st.dictionaries(NAMES, inner, min_size=1, max_size=3).map(struct_of)
    ),
    max_leaves=4,
)
TABLES = st.dictionaries(NAMES, COLUMN_TYPES, min_size=1, max_size=3).flatmap(
    lambda fields: st.lists(struct_of(fields), min_size=1, max_size=5)
)


@given(records=TABLES, threshold=st.sampled_from([1, 10**9]), arrange=st.sampled_from([list, iter]))
def test_duckdbs_rows_equal_the_pushed_rows_after_splitting_and_binding(folder, duck, records, threshold, arrange):
    folder.configure(threshold=threshold)
    sql = jinja2.Template(f"SELECT * FROM {table(arrange(records))} WHERE ? = 1; SELECT 2").render()
    first, _ = DbApiHook.split_sql_string(sql)
    assert dicts(duck, first, [1]) == records


@BOTH_SIDES
def test_mixed_columns_lose_nothing(folder, duck, threshold):
    folder.configure(threshold=threshold)
    long = Decimal("0.12345678901234567890123")
    cells = [1, "1", 2**60 + 1, 0.5, True, [1], {"a": None}, 10**40, long]
    found = duck.sql(f"SELECT cell FROM {table([{'cell': cell} for cell in cells])}").fetchall()
    assert [json.loads(cell) for (cell,) in found] == [*cells[:-1], str(long)]


def test_long_decimals_are_never_rounded_by_a_later_mix(folder, duck):
    values = [{"total": Decimal("0.12345678901234567890123")}], [{"total": 0.5}]
    found = duck.sql(f"SELECT total ->> '$' FROM {table(*values)}").fetchall()
    assert found == [("0.12345678901234567890123",), ("0.5",)]
    expression = table(*values, columns={"total": "DECIMAL(38,23)"})
    assert duck.sql(f"SELECT sum(total) FROM {expression}").fetchall()[0] == (Decimal("0.62345678901234567890123"),)


def test_every_kind_of_producer_makes_one_table(folder, duck):
    folder.configure(threshold=200)
    with in_task():
        stored = store_as([{"n": 32, "of": {"b": "x"}}], "parquet")
    expression = table(
        [{"n": 1, "of": {"a": 1}}],
        [],
        {"n": 0.5},
        {"n": 2, "text": "x" * 200},
        [{"n": 0, "day": date(2026, 1, 1)}] * 50,
        iter([{"n": 4, "text": 7}]),
        iter([]),
        pandas.DataFrame({"n": [8], "text": ["y"]}),
        pandas.DataFrame({"day": []}),
        polars.DataFrame({"n": [16.25]}),
        stored,
    )
    query = 'SELECT sum(n), count(*), max(day), max("of".a), max("of".b), list_sort(list(text) FILTER (text NOTNULL))'
    assert duck.sql(f"{query} FROM {expression}").fetchall()[0] == (
        *(63.75, 57, date(2026, 1, 1), 1, "x"),
        [f'"{"x" * 200}"', '"y"', "7"],
    )


def test_durations_are_intervals_from_every_format(folder, duck):
    records = [{"took": timedelta(seconds=1.5)}]
    frames = [pandas.DataFrame(records).astype("m8[ms]"), polars.DataFrame(records)]
    assert dicts(duck, f"FROM {table(records, *frames)}") == records * 3


def test_broken_text_leaves_its_neighbours_alone(folder, duck):
    assert dicts(duck, f"FROM {table([{'a': chr(0xD800)}, {'a': chr(92)}])}") == [{"a": "\\ud800"}, {"a": "\\"}]


@BOTH_SIDES
@pytest.mark.parametrize("arrange", [list, iter, lambda rows: rows[0], pandas.DataFrame, polars.DataFrame])
def test_columns_stand_in_the_writers_order(folder, duck, threshold, arrange):
    folder.configure(threshold=threshold)
    expression = table(arrange([{"name": "Ada", "email": {"z": 1, "aa": 2}}]), [{"city": "Rome", "name": "Bo"}])
    expected = [("name", "VARCHAR"), ("email", "STRUCT(z BIGINT, aa BIGINT)"), ("city", "VARCHAR")]
    assert list(types(duck, expression).items()) == expected


@BOTH_SIDES
@pytest.mark.parametrize("arrange", [list, iter, pandas.DataFrame])
def test_columns_override_a_type_or_supply_it(folder, duck, threshold, arrange):
    folder.configure(threshold=threshold)
    columns = {"Total": "DECIMAL(18,2)", "absent": "date"}
    query = "SELECT sum(total), count(absent) FROM {}"
    assert duck.sql(query.format(table(arrange([{"total": 0.1}] * 3), columns=columns))).fetchall()[0] == (
        Decimal("0.3"),
        0,
    )
    assert duck.sql(query.format(table(arrange([]), columns=columns))).fetchall()[0] == (None, 0)
    assert duck.sql(f"SELECT count(*) FROM {table(arrange([]))}").fetchall()[0] == (0,)
    with pytest.raises(Exception, match="n/a"):
        duck.sql(query.format(table(arrange([{"total": "n/a"}]), columns=columns))).fetchall()


@pytest.mark.parametrize("text", ["INT); DROP TABLE t; --", "INT AS a, (SELECT 1)", "INT FROM t", ""])
def test_override_takes_only_a_type(folder, text):
    with pytest.raises(ValueError, match="Give a DuckDB type"):
        table([], columns={"a": text})


@BOTH_SIDES
def test_names_that_differ_by_case_are_not_merged(folder, duck, threshold):
    folder.configure(threshold=threshold)
    with pytest.raises(ValueError, match="'id' and 'ID'|'ID' and 'id'"):
        table([{"id": 1}], [{"ID": 2}])
    (found,) = duck.sql(f"FROM {table([{'inner': {'id': 1, 'ID': 2}}])}").fetchall()[0]
    assert json.loads(found) == {"id": 1, "ID": 2}


@BOTH_SIDES
def test_very_wide_records_keep_their_types(folder, duck, threshold):
    folder.configure(threshold=threshold)
    records = [{"n": 1}] * 25_000 + [{"n": 0.5} | {f"c{n}": n for n in range(1500)}]
    assert duck.sql(f"SELECT sum(n), max(c1499) FROM {table(records)}").fetchall()[0] == (25000.5, 1499)


def test_stock_files_are_typed_by_all_their_rows(folder, duck):
    def stock_row(value):
        folder.write(url := f"{folder.base}/dag/run/task/{uuid.uuid4()}", json.dumps(value).encode())
        return url

    rows = [stock_row([{"n": 1}] * 30_000 + [{"n": 0.5}]), stock_row([]), stock_row({"n": 2}), [{"n": 4}]]
    assert duck.sql(f"SELECT sum(n) FROM {of_rows(*rows)}").fetchall()[0] == (30006.5,)
    with pytest.raises(ValueError, match="no table"):
        of_rows(stock_row([1, 2]))


@pytest.mark.parametrize("compression", ["gzip", "zstd"])
@pytest.mark.parametrize("arrange", [lambda row: row, lambda row: [row], lambda row: iter([row])])
def test_compressed_file_with_a_huge_row_is_read(folder, duck, compression, arrange):
    folder.configure(compression=compression)
    expression = table(arrange({"text": "x" * 40_000_000}))
    assert duck.sql(f"SELECT length(text) FROM {expression}").fetchall()[0] == (40_000_000,)


def test_odd_base_path_stays_a_path(folder, duck):
    folder.configure(path=f"{folder.base}/it's [1]; env=prod --*")
    assert dicts(duck, f"FROM {table([{'n': 1}], polars.DataFrame({'n': [2]}))} ORDER BY n") == [{"n": 1}, {"n": 2}]


def test_unreadable_compression_gets_the_remedy(folder):
    folder.configure(compression="bz2")
    with pytest.raises(ValueError, match="bz2, which DuckDB cannot read.*gzip or zstd"):
        table([{"n": 1}])


@BOTH_SIDES
@pytest.mark.parametrize("value", ["text", 7, [1, 2], [{"a": 1}, 2], b"bytes"])
def test_value_that_is_no_table_gets_the_remedy(folder, threshold, value):
    folder.configure(threshold=threshold)
    with pytest.raises(ValueError, match="task 'task'.*is no table.*xcom_path"):
        table(value)


def test_rendering_asks_only_for_each_files_size(s3):
    rows = [push([{"n": n}]) for n in range(3)]
    s3.server.reset()
    assert of_rows(*rows).count(f"s3://{s3.bucket}/xcom/") == 3
    assert [request.method for request in s3.server.requests] == ["HEAD"] * 3


def test_file_that_was_cut_at_a_line_end_is_an_error(store):
    row = push({"n": n} for n in range(1000))
    path = facts(row)["path"]
    store.write(path, b"".join(store.read(path).splitlines(keepends=True)[:400]))
    with pytest.raises(XComFileError, match="bytes, and .* were written"):
        of_rows(push([{"n": 1}]), row)


def test_small_values_stay_out_of_the_sql_when_they_add_up(folder, duck):
    folder.configure(threshold=10**9)
    assert "Ada 0" in table([{"name": "Ada 0"}])
    assert folder.files() == []
    expression = table(*([{"name": f"Ada {n}"}] for n in range(200)), index_column="page")
    assert "Ada" not in expression
    assert len(folder.files()) == 1
    assert dicts(duck, f"FROM {expression}") == [{"name": f"Ada {n}", "page": n} for n in range(200)]


@BOTH_SIDES
@pytest.mark.parametrize("arrange", [list, iter, pandas.DataFrame])
def test_list_of_columns_picks_and_orders(folder, duck, threshold, arrange):
    folder.configure(threshold=threshold)
    rows = [push(arrange(page)) for page in ([{"a": 1, "b": 2, "c": 3}], [], [{"a": 4}])]

    def picked(*columns):
        relation = duck.sql(f"FROM {of_rows(*rows, columns=columns, index_column='part')} ORDER BY part")
        return relation.columns, relation.fetchall()

    assert picked("C ", "a") == (["c", "a", "part"], [(3, 1, 0), (None, 4, 2)])
    assert picked("part", "b") == (["part", "b"], [(0, 2), (2, None)])
    with pytest.raises(ValueError, match="no column 'd'. It has 'a', 'b', 'c'"):
        picked("d")
    with pytest.raises(ValueError, match="'a' twice"):
        picked("a", "A")
    with pytest.raises(ValueError, match="already has a column 'a'"):
        of_rows(*rows, index_column="a")
    with pytest.raises(TypeError, match="list of names"):
        of_rows(*rows, columns="a")


@BOTH_SIDES
@pytest.mark.parametrize("arrange", [list, iter, lambda rows: list(map(list, rows))])
def test_tuples_are_a_table_when_columns_names_them(folder, duck, threshold, arrange):
    folder.configure(threshold=threshold)
    row = push(arrange([(1, Decimal("0.10"), "10-11-12"), (2, None, "x")]))
    expected = [{"id": 1, "total": Decimal("0.10"), "code": "10-11-12"}, {"id": 2, "total": None, "code": "x"}]
    assert dicts(duck, f"FROM {of_rows(row, [], columns=['id', 'total', 'code'])}") == expected
    assert dicts(duck, f"FROM {of_rows(row, columns={'id': 'INT', 'total': 'DEC(4,2)', 'code': 'TEXT'})}") == expected
    with pytest.raises(ValueError, match="3 values, and no names.*fetch_table"):
        of_rows(row)
    with pytest.raises(ValueError, match="3 values, and columns= names 2"):
        of_rows(row, columns=["id", "total"])


@BOTH_SIDES
def test_named_tuples_are_a_table_as_they_are(folder, duck, threshold):
    folder.configure(threshold=threshold)
    row = namedtuple("Row", "id total")
    assert dicts(duck, f"FROM {table(pull(push([row(1, 0.5)])), columns=['total'])}") == [{"total": 0.5}]


def test_frame_that_another_backend_kept_in_the_database_is_a_table(folder, duck):
    row = serde().serialize(pandas.DataFrame({"n": [1.5]}))
    assert dicts(duck, f"FROM {of_rows(row, [{'n': 2}])} ORDER BY n") == [{"n": 1.5}, {"n": 2}]


def test_mapping_of_ids_gets_the_remedy(folder):
    with pytest.raises(ValueError, match="too many different keys.*list of records"):
        table({f"id{n}": {"n": n} for n in range(12_000)})


def test_a_thousand_files_and_small_values_make_one_query(folder, duck):
    folder.configure(threshold=50)
    expression = table(*([{"n": n}] * (n % 2 * 9 + 1) for n in range(2000)))
    assert len(folder.files()) == 1000 + 1
    (statement,) = DbApiHook.split_sql_string(f"SELECT count(*), sum(n) FROM {expression};")
    assert duck.sql(statement).fetchall() == [(11_000, 10_999_000)]
