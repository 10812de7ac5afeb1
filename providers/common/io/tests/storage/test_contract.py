"""What holds on every store. ``tests/cli/test_stores.py`` has the commands' share."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from datetime import date
from decimal import Decimal
from types import SimpleNamespace

import duckdb
import httpx
import numpy
import pandas
import polars
import pyarrow
import pytest

from airflow.providers.common.io_xcom import store_file
from airflow.providers.common.io_xcom.compat import AIRFLOW_VERSION, get_connection
from airflow.providers.common.io_xcom.errors import XComFileError
from airflow.providers.common.io_xcom.handoff.paths import signed_url
from airflow.providers.common.io_xcom.reference import Reference, XComId
from airflow.providers.common.io_xcom.settings import Location
from airflow.providers.common.io_xcom.storage.files import BLOCK_SIZE
from airflow.providers.common.io_xcom.ui.download import verified_pieces
from airflow.providers.common.io_xcom.values.source import FileSource
from airflow.providers.common.io_xcom.values.vetting import vetted
from support.backend import IDS, facts, in_task, pull, purge, push
from support.sql import table

RECORDS = [{"n": n, "price": Decimal("0.10"), "pair": (n, "a")} for n in range(100)]
DAMAGE = {
    "has 0 bytes": lambda data: b"",
    "bytes, and .* were written": lambda data: data[:-10],
    "bytes, and": lambda data: data + b" ",
    "checksum differs": lambda data: data[:20] + bytes([data[20] ^ 1]) + data[21:],
}


def wide_rows(blocks):
    return ({"n": n, "text": "x" * 100_000} for n in range(int(blocks * BLOCK_SIZE / 100_000)))


def requests_of(store, action):
    store.server.reset()
    return action(), len(store.server.requests)


@pytest.fixture
def hook(monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_DUCK", '{"conn_type": "duckdb_xcom"}')
    return get_connection("duck").get_hook()


@pytest.mark.parametrize("compression", ["", "gzip"])
def test_every_format_comes_back(any_store, compression):
    any_store.configure(compression=compression, threshold=0)
    for value in (RECORDS, {"day": date(2026, 1, 1)}, b"", b"\r\n\n\r" + bytes(range(256))):
        assert pull(push(value)) == value
    assert list(pull(push(iter(RECORDS)))) == RECORDS
    for library in (pandas.DataFrame, polars.DataFrame, pyarrow.table):
        frame = library({"n": range(1000)})
        assert pull(push({"nested": frame}))["nested"].equals(frame)
    assert (pull(push(numpy.eye(50))) == numpy.eye(50)).all()


def test_file_is_plain_and_where_the_row_says(any_store):
    row = push([{"n": 1}])
    assert any_store.files() == [facts(row)["path"]]
    assert json.loads(any_store.read(facts(row)["path"])) == [{"n": 1}]


def test_stored_file_and_folder_come_back_as_paths_and_are_purged(any_store, tmp_path):
    (tmp_path / "in/a b").mkdir(parents=True)
    (tmp_path / "in/a b/100% é+[1].csv").write_text("n")
    (tmp_path / "in/empty").touch()
    with in_task():
        file, folder = push(store_file(tmp_path / "in/a b/100% é+[1].csv")), push(store_file(tmp_path / "in"))
    assert pull(file).read_text() == "n"
    assert (pull(folder) / "empty").read_text() == ""
    held = FileSource(Reference.from_row(folder)).files()
    assert {name: each.read() for name, each in held.items()} == {"a b/100% é+[1].csv": b"n", "empty": b""}
    purge(folder)
    assert any_store.files() == [facts(file)["path"]]


@pytest.mark.parametrize("compression", ["", "gzip"])
def test_damage_fails_the_pull_naming_xcom_file_and_cause(any_store, compression):
    any_store.configure(compression=compression)
    row = push(RECORDS, key="invoices")
    whole = any_store.read(path := facts(row)["path"])
    for cause, change in DAMAGE.items():
        any_store.write(path, change(whole))
        with pytest.raises(XComFileError, match=f"XCom 'invoices' of task 'task'.*{path}.*{cause}"):
            pull(row)
    any_store.remove(path)
    with pytest.raises(XComFileError, match="the file is missing"):
        pull(row)


def test_stream_of_several_blocks_is_checked_block_by_block(any_store):
    row = push(wide_rows(2.1))
    assert list(pull(row)) == list(wide_rows(2.1))
    data = bytearray(any_store.read(facts(row)["path"]))
    data[BLOCK_SIZE + 50] ^= 1
    any_store.write(facts(row)["path"], bytes(data))
    items = iter(pull(row))
    assert next(items)["n"] == 0
    with pytest.raises(XComFileError, match="checksum differs"):
        list(items)


@pytest.mark.parametrize("blocks", [0.1, 1.5])
def test_failed_push_leaves_no_file(any_store, blocks):
    def rows():
        yield from wide_rows(blocks)
        raise ConnectionError("the API went away")

    with pytest.raises(ConnectionError, match="went away"):
        push(rows())
    assert any_store.files() == []


def test_killed_push_leaves_the_first_value_whole_and_a_bucket_without_its_file(any_store):
    row = push(RECORDS)
    rows = "({'text': 'x' * 100_000} if n < 400 else os.kill(os.getpid(), 9) for n in range(401))"
    script = f"import os, sys; sys.path[:] = {sys.path}; from support.backend import push; push({rows})"
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert pull(row) == RECORDS
    assert len(any_store.files()) == (1 if hasattr(any_store, "bucket") else 2)


def test_purge_removes_one_xcoms_files_only(any_store, caplog):
    any_store.configure(threshold=0)
    kept, gone = push(RECORDS), push({"rows": RECORDS, "array": numpy.eye(2)})
    purge(gone)
    assert "Could not delete" not in caplog.text
    purge(gone)
    assert any_store.files() == sorted([facts(kept)["path"], facts(kept)["sidecar"]["path"]])


def test_store_first_opens_on_a_running_event_loop(any_store, monkeypatch):
    async def task():
        return [item["n"] for item in pull(push(iter(RECORDS)))]

    if conn_id := Location.parse(any_store.base).conn_id:
        monkeypatch.setenv("AIRFLOW_CONN_NEVER_OPENED", os.environ[f"AIRFLOW_CONN_{conn_id.upper()}"])
        any_store.configure(path=any_store.base.replace(f"{conn_id}@", "never_opened@"))
    assert asyncio.run(task()) == list(range(100))


def test_tab_downloads_the_file_as_it_is(any_store):
    row = push(RECORDS)
    assert b"".join(verified_pieces(vetted(row, XComId(**IDS)))) == any_store.read(facts(row)["path"])


def test_ranges_are_read_exactly(any_store):
    data = os.urandom(10_000)
    with FileSource(Reference.from_row(push(data))).file.open_ranges() as file:
        assert (file.seek(-100, os.SEEK_END), file.read(40), file.read()) == (9900, data[-100:-60], data[-60:])


@pytest.mark.parametrize("compression", ["", "gzip"])
def test_duckdb_connection_reads_every_format_and_takes_a_glob(any_store, hook, compression):
    any_store.configure(compression=compression)
    rows = table([{"n": 1}] * 1000, iter([{"n": 2}]), polars.DataFrame({"n": [4]}))
    assert hook.get_first(f"SELECT sum(n) FROM {rows}") == (1006,)
    (folder,) = {facts(push([{"n": n}], task_id="pages"))["path"].rpartition("/")[0] for n in (1, 2)}
    assert hook.get_first(f"SELECT sum(n) FROM read_json('{folder}/*.json*')") == (3,)


def test_duckdb_connection_reads_nothing_else_in_the_store(any_store, hook):
    if any_store.base.startswith("file"):
        pytest.skip("DuckDB reads local files by itself")
    any_store.write(other := Location.parse(any_store.base).url + "-other.json", b"[]")
    with pytest.raises((duckdb.Error, PermissionError), match="outside the XCom store"):
        hook.get_records(f"FROM read_json('{other}')")


@pytest.mark.skipif(AIRFLOW_VERSION < (3, 1), reason="xcom_url needs Airflow 3.1")
def test_signed_url_serves_the_file_or_names_why_there_is_none(any_store):
    reference = Reference.from_row(push([{"n": 1}]))
    causes = {"file": "cannot sign URLs", "sftp": "cannot sign URLs", "gs": "no service account"}
    if cause := causes.get(Location.parse(any_store.base).scheme):
        with pytest.raises(ValueError, match=cause):
            signed_url(reference, 60)
    else:
        assert httpx.get(signed_url(reference, 60), trust_env=False).json() == [{"n": 1}]


def test_refused_upload_fails_the_push(bucket):
    bucket.server.refuse = lambda method, _path: 403 if method in ("PUT", "POST") else None
    for value in (RECORDS, bytes(BLOCK_SIZE + 1)):
        with pytest.raises(XComFileError, match="could not be written"):
            push(value)
    assert bucket.files() == []


def test_mistyped_bucket_is_not_created(bucket):
    bucket.configure(path=bucket.base.replace(bucket.bucket, "mistyped"))
    for _ in range(2):
        with pytest.raises(XComFileError, match="://mistyped/xcom/.*Check that the bucket or folder exists"):
            push(RECORDS)


def test_push_pull_and_purge_take_one_request_each_which_is_less_than_stock(bucket):
    from airflow.providers.common.io.xcom import backend as stock

    value = [{"n": n, "name": "text"} for n in range(50_000)]
    row, to_push = requests_of(bucket, lambda: push(value))
    counts = [to_push, *(requests_of(bucket, lambda step=step: step(row))[1] for step in (pull, purge))]
    assert (counts, bucket.files()) == ([1, 1, 1], [])

    for setting in (stock._get_base_path, stock._get_compression, stock._get_threshold):
        setting.cache_clear()
    backend = stock.XComObjectStorageBackend
    row, to_push = requests_of(bucket, lambda: backend.serialize_value(value, **IDS))
    pulled, to_pull = requests_of(bucket, lambda: backend.deserialize_value(SimpleNamespace(value=row)))
    assert pulled == pull(row) == value
    assert min(to_push, to_pull) > 1


def test_tasks_get_the_path_and_query_it(any_store, dag_runs):
    scheme = Location.parse(any_store.base).scheme
    if scheme in ("file", "s3"):
        pytest.skip("Most other Dags run on these")
    outcomes = dag_runs.home(path=any_store.base).run("on_a_store").outcomes
    assert outcomes["get_path"] == [scheme, '[{"n":1},']
    assert outcomes["sql"] == [(500,)]
