"""A frame that the stock backend stores, we store, and it comes back exact."""

import io
import json
import multiprocessing
import os
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pendulum
import pytest
from airflow.providers.common.io.xcom import backend as stock
from hypothesis import assume, given, settings

from airflow.providers.common.io_xcom import store_as
from airflow.providers.common.io_xcom.errors import UnstorableValueError
from support import frames
from support.backend import IDS, in_task, pull, push
from support.frames import assert_same

pytestmark = pytest.mark.filterwarnings("ignore")
# A folder of JSON files, each a list of records or GeoJSON.
DATA = os.environ.get("XCOM_FILES_TEST_DATA")


def stock_stores(value):
    for cached in (stock._get_base_path, stock._get_threshold, stock._get_compression):
        cached.cache_clear()
    try:
        stock.XComObjectStorageBackend.serialize_value(value, **IDS)
    except Exception:
        return False
    return True


def stock_survives_and_stores(value):
    """Ask in another process: Arrow's guess of a column's type crashes on some mixes of cells."""
    assert stock_stores(SALES), "This also spares each child the imports."
    child = multiprocessing.get_context("fork").Process(target=lambda: os._exit(not stock_stores(value)), daemon=True)
    child.start()
    child.join(10)
    child.kill()
    return child.exitcode == 0


def through_parquet(frame):
    return pd.read_parquet(io.BytesIO(frame.to_parquet()))


@settings(max_examples=20 if settings().derandomize else 2000)
@given(frames.pandas_frames())
def test_generated_frame(folder, frame):
    assume(stock_survives_and_stores(frame))
    assert_same(pull(push(frame)), frame)


SALES = pd.DataFrame({"day": pd.to_datetime(["2026-01-01", None]), "shop": ["a", "b"], "total": [1.5, np.nan]})
EVERYDAY = {
    "whole and broken prices": pd.DataFrame({"item": [{"price": 10}, {"price": 10.5}], "pair": [[0, 1.5], []]}),
    "BYTEA from psycopg2": pd.DataFrame({"a": [memoryview(b"ab").cast("c"), None, memoryview(b"").cast("c")]}),
    "tuples": pd.DataFrame({"at": [(1, 2), (3, 4)]}),
    "lists in structs": through_parquet(pd.DataFrame({"a": [{"tags": ["x"], "n": [1, None]}, None]})),
    "lists of lists": through_parquet(pd.DataFrame({"a": [[[1], [2, 3]], [[], None]]})),
    "None for NaN": SALES.replace({np.nan: None}),
    "pendulum": pd.DataFrame(
        {"day": [pendulum.date(2026, 1, 1)], "at": pd.Series([pendulum.datetime(2026, 1, 1)], dtype=object)}
    ),
    "dateutil zone": pd.DataFrame({"at": pd.date_range("2026", periods=2, freq="180D", tz="dateutil/Europe/Rome")}),
    "offset": pd.DataFrame({"a": [1, 2, 3]}, pd.date_range("2026-01-31", periods=3, freq=pd.DateOffset(months=1)))[
        ::-1
    ],
    "business days": pd.DataFrame({"a": 1}, pd.bdate_range("2026", periods=9, freq="C", holidays=["2026-01-06"])),
    "odd labels": pd.DataFrame([[1, 2, 3, 4]], columns=[None, 1.5, ("a", 1), b"raw"]),
}


@pytest.mark.parametrize("frame", EVERYDAY.values(), ids=EVERYDAY)
def test_everyday_frame(folder, frame):
    assert stock_stores(frame)
    assert_same(pull(push(frame)), frame)


@pytest.mark.parametrize("cell", frames.RARE_CELLS, ids=lambda cell: type(cell).__name__)
def test_rare_cell(folder, cell):
    frame = pd.DataFrame({"a": frames.objects([cell, cell])})
    assert stock_stores(frame)
    assert_same(pull(push(frame)), frame)


def test_cell_of_a_local_subclass_is_the_equal_plain_value_or_is_refused(folder):
    class Price(Decimal):
        pass

    class Length(Decimal):
        __hash__ = Decimal.__hash__

        def __eq__(self, other):
            return type(other) is Length and super().__eq__(other)

    assert_same(pull(push(pd.DataFrame({"a": [Price("1.50")]}))), pd.DataFrame({"a": [Decimal("1.50")]}))
    with pytest.raises(UnstorableValueError, match=r"a cell of column 'a' is a .*Length"):
        push(pd.DataFrame({"a": [Length(1)]}))


def test_frame_from_duckdb_and_a_summary(folder, duck):
    fetched = duck.sql("FROM (VALUES ('a'::BLOB, [1, NULL], {'x': [1.5]}), (NULL, [2], NULL), ('b', NULL, NULL))").df()
    for frame in (fetched, SALES.describe(include="all")):
        assert_same(pull(push(frame)), frame)


@pytest.mark.skipif(not DATA, reason="XCOM_FILES_TEST_DATA names no folder")
@pytest.mark.parametrize("path", sorted(Path(DATA).glob("*.json")) if DATA else [None], ids=str)
def test_frames_from_real_files(folder, duck, path):
    document = json.loads(path.read_text())
    records = document["features"] if isinstance(document, dict) else document
    made = [pd.DataFrame(records), pd.json_normalize(records), duck.read_json(str(path)).df()]
    made += [through_parquet(frame) for frame in made if stock_stores(frame)]
    assert len(made) > 3
    for frame in made:
        for variant in (frame, frame.replace({np.nan: None}), frame.iloc[::-7]):
            assert_same(pull(push(variant)), variant)
    with in_task():
        assert_same(pull(push(store_as(records, "parquet"))), records)
