"""The files of a ``multiple_outputs`` result, pushed in the order that Airflow pushes them."""

import json

import pandas
import pytest

from airflow.providers.common.io_xcom import store_as
from airflow.providers.common.io_xcom.reference import XComId
from airflow.providers.common.io_xcom.storage.names import FileName
from airflow.providers.common.io_xcom.values.push import shared_items
from support.backend import IDS, in_task, pull, purge, push

RECORDS = [{"n": n} for n in range(500)]


@pytest.mark.parametrize("threshold", [0, 1000])
def test_each_large_item_is_stored_once_and_outlives_the_other_rows(store, threshold):
    store.configure(threshold=threshold)
    frame = pandas.DataFrame(RECORDS)
    with in_task():
        result = {"a b": RECORDS, "a-b": frame, "rows": iter(RECORDS), "kept": store_as(RECORDS, "jsonl"), "n": 1}
    shared = shared_items(XComId(**IDS), result)
    items, whole = {key: push(item, key=key) for key, item in shared.items()}, push(shared)
    assert len([url for url in store.files() if len(store.read(url)) > 3000 and not url.endswith(".meta")]) == 4
    assert all(f"-{FileName.of_url(url).token}" in json.dumps(whole) for url in store.files())
    for row in items.values():
        purge(row)
    from_whole = pull(whole)
    purge(whole)
    for found in (from_whole, {key: pull(row) for key, row in items.items()}):
        assert found["a-b"].equals(frame)
        assert [found["a b"], list(found["rows"]), found["kept"], found["n"]] == [RECORDS] * 3 + [1]


def test_small_result_stays_as_it_is(folder):
    folder.configure(threshold=1000)
    result = {"n": 1, "none": None}
    assert shared_items(XComId(**IDS), result) is result
