import uuid
from datetime import UTC, datetime
from decimal import Decimal

import pandas
import pytest
from airflow.providers.common.io.xcom import backend as stock
from airflow.sdk.bases import xcom as hooks

from airflow.providers.common.io_xcom.errors import XComFileError
from support.backend import pull, purge, push

RUN_ID = "manual__2027-01-02T03:04:05+00:00"
RECORDS = [{"id": n} for n in range(50)]


@pytest.fixture(params=["serialize_value", "store_value"])
def stock_push(request):
    if not hasattr(hooks.BaseXCom, request.param):
        pytest.skip("This Airflow has no such hook")

    def write(value):
        for cached in (stock._get_base_path, stock._get_threshold, stock._get_compression):
            cached.cache_clear()
        backend = stock.XComObjectStorageBackend
        if request.param == "store_value":
            return backend.store_value(hooks.XComCoordinate("dag", RUN_ID, "task", uuid.uuid4()), "a key", value)
        return backend.serialize_value(value, dag_id="dag", run_id=RUN_ID, task_id="task")

    return write


@pytest.mark.parametrize("compression", ["", "gzip", "bz2", "zip"])
def test_stock_rows_open(store, stock_push, compression):
    store.configure(compression=compression)
    typed = [{"at": datetime(2026, 1, 1, tzinfo=UTC), "total": Decimal("1.10")}]
    for value in (RECORDS, typed, [float("inf"), "\ud800", 10**30], "text"):
        assert pull(stock_push(value)) == value


def test_stock_frame_opens(folder, stock_push):
    frame = pandas.DataFrame({"a": [1, 2]})
    try:
        row = stock_push(frame)
    except TypeError:
        pytest.skip("This Airflow's serializer does not know this version of pandas")
    pandas.testing.assert_frame_equal(pull(row), frame)


@pytest.mark.parametrize("compression", ["", "gzip"])
@pytest.mark.parametrize("kept", [0, 20, None])
def test_damaged_stock_file_is_an_error_and_not_its_path(store, stock_push, kept, compression):
    store.configure(compression=compression)
    row = stock_push(RECORDS)
    (path,) = store.files()
    store.remove(path) if kept is None else store.write(path, store.read(path)[:kept])
    with pytest.raises(XComFileError, match="stock backend cannot be read"):
        pull(row)


def test_stock_row_survives_a_renamed_connection(s3, stock_push):
    assert pull(stock_push(RECORDS).replace("store@", "old_name@")) == RECORDS


def test_stock_row_outside_the_base_path_is_an_error_and_not_its_path(folder, stock_push):
    row = stock_push(RECORDS)
    folder.configure(path=f"{folder.base}-new")
    with pytest.raises(XComFileError, match="outside .common.io. xcom_objectstorage_path"):
        pull(row)


def test_text_that_looks_like_a_path_stays_text_and_deletes_nothing(store, stock_push):
    others = [stock_push(RECORDS), push(RECORDS)["__data__"]["path"], f"{store.base}/**"]
    files = store.files()
    store.configure(threshold=10_000)
    for text in others:
        row = push(text)
        assert pull(row) == text
        purge(row)
    assert store.files() == files


def test_users_url_stored_by_an_earlier_backend_stays_text(folder):
    for text in (f"s3://uploads/2027/01/02/{uuid.uuid4()}", f"{folder.base}/report.json"):
        assert pull(text) == text
