import asyncio
import copy
import io
import itertools
import json
import pickle
import sqlite3
from collections.abc import Sequence

import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow.providers.common.io_xcom.errors import UnstorableValueError, XComFileError
from airflow.providers.common.io_xcom.storage.files import BLOCK_SIZE
from support.backend import facts, pull, purge, push


def rows(count, padding=0):
    return ({"n": n, "text": "x" * padding} for n in range(count))


@pytest.mark.parametrize("count", [0, 1, 10_000])
def test_stream_is_json_lines_and_can_be_read_again(store, count):
    store.configure(threshold=-1)
    row = push(rows(count))
    stream = pull(row)
    assert len(stream) == count
    assert list(stream) == list(stream) == list(rows(count))
    assert list(map(json.loads, store.read(facts(row)["path"]).splitlines())) == list(rows(count))


def test_stream_can_be_indexed_as_expand_does(folder):
    stream, expected = pull(push(rows(30_000))), list(rows(30_000))
    assert isinstance(stream, Sequence)
    for index in (0, 29_999, 3, -1, slice(5, 9, 2), slice(None, None, -9000)):
        assert stream[index] == expected[index]
    with pytest.raises(IndexError):
        stream[30_000]


@pytest.fixture
def long_stream(folder):
    return pull(push(rows(3000, padding=1000))), list(rows(3000, padding=1000))


BOUNDS = st.none() | st.integers(-3100, 3100)


@given(st.lists(st.builds(slice, BOUNDS, BOUNDS, st.sampled_from([None, 2, 700, -1, -300])), max_size=4))
def test_any_run_of_slices_equals_a_lists(long_stream, slices):
    stream, expected = long_stream
    assert [stream[part] for part in slices] == [expected[part] for part in slices]


def test_paging_through_a_stream_reads_its_file_once(s3):
    stream = pull(push(rows(30_000, padding=50)))
    s3.server.reset()
    assert [stream[n : n + 200][-1]["n"] for n in range(0, 29_900, 100)] == list(range(199, 30_000, 100))
    assert len(s3.server.requests) == 1


def test_stream_is_pickled_as_a_list_and_copied_as_a_stream(folder):
    stream = pull(push(rows(3000)))
    assert stream[5]["n"] == 5
    assert pickle.loads(pickle.dumps(stream)) == list(rows(3000))
    assert type(copy.deepcopy(stream)) is type(stream)


def test_stream_can_be_read_on_an_event_loop(store):
    async def collect(stream):
        return [item async for item in stream]

    async def iterate(stream):
        return list(stream)

    for read in (collect, iterate):
        assert asyncio.run(read(pull(push(rows(10_000))))) == list(rows(10_000))


def test_damaged_block_yields_none_of_its_records(store):
    row = push(rows(BLOCK_SIZE // 1000 + 2000, padding=1000))
    data = bytearray(store.read(facts(row)["path"]))
    data[data.rindex(b"x")] = ord("y")
    store.write(facts(row)["path"], bytes(data))
    seen = []
    with pytest.raises(XComFileError, match="checksum"):
        seen.extend(pull(row))
    assert 0 < len(seen) < BLOCK_SIZE // 1000
    assert seen == list(rows(len(seen), padding=1000))


class SourceError(Exception):
    pass


def fail_after(items):
    yield from items
    raise SourceError("the API went away")


@pytest.mark.parametrize("compression", ["", "gzip"])
@pytest.mark.parametrize("count", [3, BLOCK_SIZE // 1000 + 2000])
def test_failing_source_raises_its_own_error_and_leaves_nothing(s3, count, compression):
    s3.configure(compression=compression)
    with pytest.raises(SourceError):
        push(fail_after(rows(count, padding=1000)))
    assert (s3.files(), s3.open_uploads()) == ([], [])


def test_failing_arrow_and_polars_sources_leave_nothing(store):
    batch = pa.record_batch({"n": range(10**6)})
    with pytest.raises(SourceError):
        push(pa.RecordBatchReader.from_batches(batch.schema, fail_after([batch] * 5)))
    with pytest.raises(pl.exceptions.InvalidOperationError):
        push(pl.LazyFrame({"n": ["1", "x"]}).cast(pl.Int64))
    assert store.files() == []


def test_iterator_pushed_again_gives_the_same_items_in_its_own_file(store):
    stream, reader = rows(100), pa.table({"n": [1]}).to_reader()
    first = [push(stream), push(reader)]
    whole = push({"stream": stream, "reader": reader})
    for row in first:
        purge(row)
    assert list(pull(whole)["stream"]) == list(rows(100))
    assert pull(whole)["reader"].read_all().to_pylist() == [{"n": 1}]


@pytest.mark.parametrize("arrange", [iter, lambda items: map(dict, items), lambda items: itertools.chain(items)])
def test_pythons_own_iterators_can_be_pushed_twice(folder, arrange):
    iterator = arrange([{"n": 1}])
    assert [list(pull(push(iterator, key=key))) for key in "ab"] == [[{"n": 1}]] * 2


def test_cursor_gives_the_rows_of_its_latest_query(folder):
    cursor = sqlite3.connect(":memory:").cursor()
    queries = ["SELECT 1", "SELECT 2", "SELECT 3 WHERE 0", "SELECT 4"]
    assert [list(pull(push(cursor.execute(query)))) for query in queries] == [[(1,)], [(2,)], [], [(4,)]]
    push(cursor.execute("SELECT 5"), key="rows")
    assert list(pull(push({"rows": cursor}))["rows"]) == [(5,)]


def test_iterator_over_a_cursor_never_gives_an_earlier_querys_rows(folder):
    cursor = sqlite3.connect(":memory:").cursor()
    lists = map(list, cursor)
    for number in (1, 2):
        cursor.execute(f"SELECT {number}")
        assert list(pull(push(lists))) == [[number]]
    cursor.execute("SELECT 3 WHERE 0")
    with pytest.raises(UnstorableValueError, match="used up"):
        push(lists)


def test_used_up_iterator_is_refused(folder):
    finished, failed = rows(3), itertools.chain(fail_after([1]), [2])
    list(finished)
    with pytest.raises(SourceError):
        push(failed)
    for iterator in (finished, failed):
        with pytest.raises(UnstorableValueError, match="used up"):
            push(iterator)


def test_pulled_stream_can_be_pushed_on(folder):
    first = push(rows(5))
    second = push(pull(first))
    purge(first)
    assert list(pull(second)) == list(rows(5))


def test_open_file_is_not_taken_for_a_stream(folder):
    with pytest.raises(UnstorableValueError, match="store_file"):
        push(io.StringIO("a\nb"))
