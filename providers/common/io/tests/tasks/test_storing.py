from collections.abc import Sequence
from datetime import datetime, timedelta, timezone
from decimal import Decimal

import numpy
import pandas
import pytest
from airflow.sdk import ObjectStoragePath
from hypothesis import given
from hypothesis import strategies as st

from airflow.providers.common.io_xcom import store_as, store_file
from airflow.providers.common.io_xcom.errors import UnstorableValueError, XComFileError
from support.backend import facts, in_task, pull, purge, push
from support.values import ZONES, assert_identical

RECORDS = [{"id": 1, "total": Decimal("1.10")}, {"total": Decimal("2"), "id": None}] * 3000 + [{"late": [{"a": 1}]}]


@pytest.fixture(autouse=True)
def _task():
    with in_task():
        yield


@pytest.mark.parametrize("arrange", [list, iter])
@pytest.mark.parametrize("name", ["json", "jsonl", "parquet"])
@pytest.mark.parametrize("records", [RECORDS, []], ids=["records", "empty"])
def test_records_come_back_exact_from_each_format(folder, name, arrange, records):
    folder.configure(threshold=10**9)
    stored = store_as(arrange(records), f" {name.upper()}")
    assert isinstance(stored, Sequence)
    assert len(stored) == len(records)
    (path,) = folder.files()
    assert path.endswith(f".{name}")
    found = pull(push(stored))
    assert_identical(found if arrange is list else list(found), records)
    assert folder.files() == [path]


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


@given(st.lists(st.fixed_dictionaries({"row": ROW}, optional={"rows": st.lists(st.none() | ROW, max_size=2)})))
def test_any_regular_records_come_back_exact_from_parquet(folder, records):
    assert_identical(pull(push(store_as(records, "parquet"))), records)


def test_first_and_last_moments_come_back_from_parquet_in_any_zone(folder):
    west, east = timezone(timedelta(hours=-5)), timezone(timedelta(hours=9))
    records = [{"valid": datetime.max.replace(tzinfo=west)}, {"valid": datetime.min.replace(tzinfo=east)}]
    assert_identical(pull(push(store_as(records, "parquet"))), records)


@pytest.mark.parametrize(
    ("late", "message"),
    [
        ({"id": 1.5}, "column 'id'.*float and int"),
        ({"id": 2**64}, "column 'id'.*64 bits"),
        ({"pair": {"of": (1, 2)}}, "column 'pair.of'.*tuple"),
        ({"total": Decimal("NaN")}, "column 'total'"),
        ({"none": {}}, "column 'none'"),
        (7, "int among its rows"),
    ],
)
def test_parquet_refuses_what_it_would_change(folder, late, message):
    with pytest.raises(UnstorableValueError, match=message):
        store_as([*RECORDS, late], "parquet")
    assert folder.files() == []


def test_formats_that_do_not_suit_the_value_are_refused(folder):
    frame = pandas.DataFrame({"a": [1]})
    assert pull(push(store_as(frame, "parquet"))).equals(frame)
    assert pull(push(store_as({"a": 1}, "json"))) == {"a": 1}
    for value, name in ((frame, "json"), ({"a": 1}, "jsonl"), ("text", "parquet")):
        with pytest.raises(UnstorableValueError, match="Pass a list"):
            store_as(value, name)
    with pytest.raises(ValueError, match="json, jsonl, parquet"):
        store_as([], "csv")


@pytest.mark.parametrize("value", [RECORDS, [{"array": numpy.array(1)}]], ids=["one file", "with parts"])
def test_one_result_under_two_keys_survives_either_deletion(store, value):
    store.configure(threshold=0)
    stored = store_as(value, "jsonl")
    first, second, nested = push(stored, key="a"), push(stored, key="b"), push({"in": stored})
    purge(first)
    assert pull(second) == value
    purge(second)
    assert pull(nested) == {"in": value}
    purge(nested)
    assert store.files() == []


@pytest.mark.parametrize(("name", "ending"), [("a [1].CSV", ".CSV"), ("day.2027.csv.gz", ".csv.gz"), ("plain", "")])
def test_file_is_copied_at_once_with_its_extension(store, tmp_path, name, ending):
    store.configure(compression="zstd")
    (source := tmp_path / name).write_bytes(b"a,b\n")
    stored = store_file(source)
    source.unlink()
    path = pull(push(stored))
    assert isinstance(path, ObjectStoragePath)
    assert path.read_bytes() == b"a,b\n"
    assert path.name.partition(".xf-")[2].partition(".")[1:] == ending.partition(".")[1:]
    assert pull(push(store_file(path))).read_bytes() == b"a,b\n"


def test_pull_of_a_file_checks_its_size(store):
    row = push(store_file(__file__))
    store.write(facts(row)["path"], b"short")
    with pytest.raises(XComFileError, match="has 5 bytes"):
        pull(row)


def test_missing_file_or_a_folder_stores_nothing(folder, tmp_path):
    with pytest.raises(FileNotFoundError):
        store_file(tmp_path / "absent.csv")
    with pytest.raises(IsADirectoryError):
        store_file(tmp_path)
    assert folder.files() == []
