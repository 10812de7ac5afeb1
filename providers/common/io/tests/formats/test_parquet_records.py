from datetime import datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow.providers.common.io_xcom import store_as
from airflow.providers.common.io_xcom.errors import UnstorableValueError
from support.backend import facts, in_task, pull, push
from support.values import ZONES, assert_identical

RECORDS = [{"id": 1, "total": Decimal("1.10"), "pair": {"of": [1]}}, {"total": Decimal("2"), "id": None}] * 2500


@pytest.fixture(autouse=True)
def _task():
    with in_task():
        yield


def push_records(records):
    return push(store_as(records, "parquet"))


CELLS = {
    "i": st.integers(-(2**63), 2**63 - 1),
    "f": st.floats(),
    "d": st.decimals(-(10**9), 10**9, places=3) | st.sampled_from([Decimal("-0.0"), Decimal("1E+2")]),
    "t": st.datetimes(datetime(2, 1, 1), datetime(9998, 1, 1), timezones=ZONES.filter(bool)),
    "naive": st.datetimes(),
    "span": st.timedeltas(timedelta(days=-9999), timedelta(days=9999)),
    "day": st.dates(),
    "clock": st.times().map(lambda clock: clock.replace(fold=0)),
    "u": st.uuids(),
    "s": st.text(max_size=3),
}
ROW = st.fixed_dictionaries({"id": st.booleans()}, optional={name: st.none() | cell for name, cell in CELLS.items()})


@settings(max_examples=settings().max_examples // 3)
@given(st.lists(st.fixed_dictionaries({"row": ROW}, optional={"rows": st.lists(st.none() | ROW, max_size=2)})))
def test_regular_records_come_back_exact_with_no_json_in_the_file(folder, records):
    row = push_records(records)
    assert_identical(pull(row), records)
    assert "JSON" not in str(pq.read_metadata(facts(row)["path"].removeprefix("file://")).schema)


def test_first_and_last_moments_come_back_in_any_zone(folder):
    west, east = timezone(timedelta(hours=-5)), timezone(timedelta(hours=9))
    records = [{"valid": datetime.max.replace(tzinfo=west)}, {"valid": datetime.min.replace(tzinfo=east)}]
    assert_identical(pull(push_records(records)), records)


@pytest.mark.parametrize("arrange", [list, iter])
@pytest.mark.parametrize(
    ("late", "column", "in_file"),
    [
        ({"id": 1.5}, "id", "DOUBLE"),
        ({"id": 2**64}, "id", "JSON"),
        ({"id": "a"}, "id", "JSON"),
        ({"pair": {"of": (1, "a"), "new": 1}}, "pair", 'STRUCT("of" JSON, "new" BIGINT)'),
        ({"pair": {"of": {1, 2}, "at": (0, 1.5)}}, "pair", 'STRUCT("of" JSON, "at" DOUBLE[])'),
        ({"pair": {"of": [0, 1.5]}}, "pair", 'STRUCT("of" DOUBLE[])'),
        ({"total": Decimal("0.001")}, "total", "DECIMAL(18,3)"),
        ({"total": Decimal("NaN")}, "total", "JSON"),
        ({"none": {}}, "none", "JSON"),
        ({"at": pd.Timestamp("2026-01-01 00:00:00.000000001")}, "at", "TIMESTAMP_NS"),
        ({"vector": np.float32([0.1, 2])}, "vector", "FLOAT[]"),
    ],
)
def test_late_cell_changes_the_type_of_its_own_field_alone(folder, duck, arrange, late, column, in_file):
    records = [*RECORDS, late]
    row = push_records(arrange(records))
    assert_identical(list(pull(row)), records)
    relation = duck.sql(f"FROM '{facts(row)['path']}'")
    expected = {"id": "BIGINT", "total": "DECIMAL(18,2)", "pair": 'STRUCT("of" BIGINT[])'} | {column: in_file}
    assert {n: str(t).replace('"', "") for n, t in zip(relation.columns, relation.types, strict=True)} == {
        name: kind.replace('"', "") for name, kind in expected.items()
    }


def test_engines_read_distinct_nested_values_exactly(folder, duck):
    lines = ([{"id": n * 7919, "share": n / 7, "tags": []}, None] if n % 5 else None for n in range(9000))
    records = [{"id": n, "lines": items, "a": "x", "b": True, "c": None} for n, items in enumerate(lines)]
    row = push_records(records)
    path = facts(row)["path"].removeprefix("file://")
    assert pull(row) == pl.read_parquet(path).to_dicts() == records
    assert duck.sql(f"FROM '{path}'").fetchall() == [tuple(record.values()) for record in records]


def test_dicts_that_map_ids_are_json_and_not_thousands_of_fields(folder, duck):
    records = [{"scores": {f"user {n}": n}} for n in range(3000)]
    row = push_records(records)
    assert pull(row) == records
    assert duck.sql(f"SELECT scores->>'user 1' FROM '{facts(row)['path']}' LIMIT 2").fetchall() == [(None,), ("1",)]


def test_reused_record_is_stored_as_it_was_each_time(folder):
    def rows(row):
        for row["n"] in range(50):
            row["tags"].append(row["n"])
            yield row

    expected = [{"tags": list(range(n + 1)), "n": n} for n in range(50)]
    assert list(pull(push_records(rows({"tags": []})))) == expected


def cycle():
    items = [[]]
    items += [items, items]
    return items


@pytest.mark.parametrize(
    ("late", "message"),
    [
        ({"pair": {"of": object()}}, "column 'pair.of'.*object"),
        ({"loop": cycle()}, "column 'loop'.*contains itself"),
        ({1: 2}, "text keys; use 'jsonl'"),
        (7, "int among its rows"),
    ],
)
def test_what_has_no_exact_form_is_refused(folder, late, message):
    with pytest.raises(UnstorableValueError, match=message):
        store_as([*RECORDS, late], "parquet")
    assert folder.files() == []
