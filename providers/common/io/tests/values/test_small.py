import json
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest
from airflow.sdk.bases.xcom import BaseXCom
from hypothesis import given

from airflow.providers.common.io_xcom.compat import SERIALIZES_MODELS
from airflow.providers.common.io_xcom.reference import FORMAT_VERSION
from support import models
from support.backend import is_reference, pull, push
from support.values import VALUES, assert_identical


@pytest.mark.parametrize(
    "value",
    [
        "text",
        "s3://bucket/some/other/file.json",
        7,
        1.5,
        None,
        {"a": {"é": "✓"}, "bb": [1, 2.0, None, True]},
        {"at": datetime(2026, 1, 2, 3, 4, tzinfo=UTC)},
        [(datetime(2026, 1, 2, tzinfo=ZoneInfo("Asia/Tokyo")), timedelta(hours=1))],
        list(range(5000)),
        (1, {2}),
        date(2026, 1, 1),
        models.AllowedLine("a", [1]),
        *[models.AllowedNote(text="a")] * SERIALIZES_MODELS,
        models.AllowedCustom(1),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_ordinary_small_value_is_stored_as_airflow_stores_it(folder, value):
    folder.configure(threshold=100_000)
    assert push(value) == BaseXCom.serialize_value(value)
    assert_identical(pull(push(value)), value)
    assert folder.files() == []


@pytest.mark.parametrize("value", [[{"id": n, "name": "é"} for n in range(20)], list(range(9000)), "x" * 50])
def test_threshold_measures_what_the_stock_backend_measures(folder, value):
    size = len(json.dumps(value))
    folder.configure(threshold=size + 1)
    assert not is_reference(push(value))
    folder.configure(threshold=size)
    assert is_reference(push(value))


def as_jsonb_returns(row):
    return json.loads(
        json.dumps(row), object_pairs_hook=lambda pairs: dict(sorted(pairs, key=lambda p: (len(p[0].encode()), p[0])))
    )


@given(value=VALUES)
def test_any_value_is_exact_from_a_database_that_sorts_keys(folder, value):
    folder.configure(threshold=-1)
    for whole in ({"value": value, "id": 1}, [{"value": 1, "id": value}] * 2, [value]):
        if not is_reference(row := push(whole)):
            assert_identical(pull(as_jsonb_returns(row)), whole)


def test_records_whose_keys_a_database_would_sort_stay_readable(folder):
    folder.configure(threshold=1000)
    records = [{"email": "a@example.org", "name": {"last": "B", "middle": None, "first": "A"}}] * 2
    first, second = row = as_jsonb_returns(push(records))
    assert (first["email"], first.keys() - records[0].keys(), second) == (
        "a@example.org",
        {"__key_order__"},
        records[1],
    )
    assert_identical(pull(row), records)
    with pytest.raises(OSError, match="xcom_backend ="):
        BaseXCom.deserialize_value(SimpleNamespace(value=row))


@pytest.mark.parametrize(
    "value",
    [[{"bb": 1, "a": 2}, {"a": 3, "bb": 4}], ({"bb": 1, "a": 2},), {"__key_order__": 1, "a": 2}],
    ids=["two orders of the same keys", "no dict comes first", "the note's own key"],
)
def test_order_that_no_note_can_give_is_kept_too(folder, value):
    folder.configure(threshold=1000)
    assert_identical(pull(as_jsonb_returns(push(value))), value)


def test_wrapped_value_opens_under_airflows_default_backend(folder):
    folder.configure(threshold=1000)
    assert repr(BaseXCom.deserialize_value(SimpleNamespace(value=push([-0.0, "\0"])))) == r"[-0.0, '\x00']"


def test_branch_decision_stays_where_the_scheduler_reads_it(folder):
    folder.configure(threshold=0)
    assert push({"followed": ["a"]}, key="skipmixin_key") == {"followed": ["a"]}


def test_row_from_a_later_release_asks_for_an_upgrade(folder):
    with pytest.raises(OSError, match="Upgrade airflow-provider-xcom-files"):
        pull(push([1, 2]) | {"__version__": FORMAT_VERSION + 1})


def test_small_value_imports_no_client_and_no_optional_library(s3):
    s3.configure(threshold=1000)
    script = """
import sys
from support.backend import pull, push
assert pull(push({"a": 1})) == {"a": 1} and pull(push([-0.0])) == [0]
print({"s3fs", "botocore", "pandas", "pyarrow", "polars", "duckdb"} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", f"import sys; sys.path[:] = {sys.path}{script}"], capture_output=True)
    assert done.stdout.splitlines()[-1:] == [b"set()"], done.stderr
    assert s3.server.requests == []
