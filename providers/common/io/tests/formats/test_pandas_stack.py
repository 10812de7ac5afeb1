"""Many small frames in one value share a file."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow.providers.common.io_xcom import store_as
from airflow.providers.common.io_xcom.errors import UnstorableValueError, XComFileError
from support import frames, models
from support.backend import facts, in_task, pull, purge, push
from support.frames import assert_same

pytestmark = pytest.mark.filterwarnings("ignore")
SALES = pd.DataFrame(
    {
        "id": range(60),
        "shop": pd.Categorical([f"shop {n % 30}" for n in range(60)]),
        "at": pd.date_range("2026", periods=60, tz="Europe/Rome"),
        "item": [{"price": n if n % 2 else n / 4} for n in range(60)],
    }
)
PAGES = [SALES.iloc[start : start + 3] for start in range(0, 60, 3)]


def parquet_files(store):
    return [url for url in store.files() if url.endswith(".parquet")]


def texts(store, row):
    return json.loads(store.read(facts(row)["path"]))


@settings(max_examples=25 if settings().derandomize else 1500)
@given(st.lists(frames.pandas_frames(), min_size=1, max_size=3))
def test_generated_frames_and_their_slices(folder, drawn):
    cuts = (slice(None), slice(1, None), slice(None, None, -1), slice(0))
    value = [frame.iloc[rows] for rows in cuts * 3 for frame in drawn]
    value += [frame.iloc[:, 0] for frame in drawn if frame.shape[1]]
    row = push(value)
    assert_same(pull(row), value)
    assert len(parquet_files(folder)) == 1
    purge(row)
    assert folder.files() == []


@pytest.mark.parametrize(
    "value",
    [
        PAGES,
        {f"page {n}": page for n, page in enumerate(PAGES)},
        [{"n": n, "rows": page} for n, page in enumerate(PAGES)],
        list(SALES.set_index(["shop", "id"]).groupby("shop", observed=True)),
        [pd.DataFrame({f"column {n}": [n], "shared": [[1, 0.5, "a"][n % 3]]}) for n in range(20)],
    ],
    ids=["list", "dict", "records", "groups", "unlike columns"],
)
def test_frames_anywhere_in_a_value_share_one_file(store, value):
    row = push(value)
    assert_same(pull(row), value)
    assert len(parquet_files(store)) == 1
    purge(row)
    assert store.files() == []


def test_engine_finds_a_frame_by_its_number(folder, duck):
    _, number, _, path = texts(folder, push(PAGES))[2].split()
    found = duck.sql(f"SELECT id, shop, item.price FROM '{path}' WHERE __frame__ = {number}").fetchall()
    assert found == [(6, "shop 6", 1.5), (7, "shop 7", 7), (8, "shop 8", 2)]


def test_ten_small_frames_and_any_large_one_keep_a_path_each(folder):
    for text, page in zip(texts(folder, push(PAGES[:10])), PAGES, strict=False):
        assert pd.read_parquet(text)["id"].tolist() == page["id"].tolist()
    large = pd.DataFrame({"a": np.arange(100_001)})
    row = push([*PAGES, large])
    assert_same(pd.read_parquet(texts(folder, row)[-1]), large)
    assert_same(pull(row), [*PAGES, large])


def test_pulled_frames_are_edited_apart_and_passed_on(folder):
    pulled = pull(push([*PAGES, PAGES[0]]))
    pulled[0].iloc[0, 0] = -1
    pulled[1].loc[4, "shop"] = "shop 0"
    assert_same(pulled[2:], [*PAGES[2:], PAGES[0]])
    assert_same(pull(push(pulled)), pulled)


def test_stream_gives_new_frames_each_time_and_its_copy_has_its_own_files(folder):
    with in_task():
        stored = store_as(iter([PAGES, PAGES[::-1]]), "jsonl")
        first, second = push(stored), push(stored, key="copy")
    purge(first)
    stream = pull(second)
    next(iter(stream))[0].iloc[0, 0] = -1
    assert_same(list(stream), [PAGES, PAGES[::-1]])


def test_frames_in_models_share_a_file(folder):
    pulled = pull(push([models.AllowedInvoice(no=n, extra=page) for n, page in enumerate(PAGES)]))
    assert_same([invoice.extra for invoice in pulled], PAGES)
    assert len(parquet_files(folder)) == 1


def test_frames_that_cannot_share_a_column_get_their_own_files(folder):
    def coded(n):
        return pa.DictionaryArray.from_arrays([1], ["z", f"a{n}"], ordered=True)

    value = [pd.DataFrame({"a": pd.arrays.ArrowExtensionArray(coded(n))}) for n in range(12)]
    assert_same(pull(push(value)), value)
    assert len(folder.files()) == 13


def test_refusal_names_the_frame_and_leaves_no_file(folder):
    with pytest.raises(UnstorableValueError, match=r"value\[20\]: a cell of column 'a' is a builtins.object"):
        push([*PAGES, pd.DataFrame({"a": [object()]})])
    assert folder.files() == []


def test_damaged_file_fails_the_pull(folder):
    row = push(PAGES)
    (url,) = parquet_files(folder)
    folder.write(url, folder.read(url).replace(b"PAR1", b"PAR2", 1))
    with pytest.raises(XComFileError, match="checksum"):
        pull(row)
