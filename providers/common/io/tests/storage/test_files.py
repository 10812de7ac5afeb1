import gzip
import json
import os
import re
import resource
import signal
import subprocess
import sys
import time
from datetime import date
from types import SimpleNamespace

import numpy
import pytest
from airflow.sdk.bases.xcom import BaseXCom

from airflow.providers.common.io_xcom.errors import SettingError, XComFileError
from airflow.providers.common.io_xcom.storage.files import BLOCK_SIZE
from airflow.providers.common.io_xcom.storage.stores.s3 import PART_SIZE
from support.backend import facts, pull, purge, push

RECORDS = [{"id": n, "total": 1234} for n in range(100)]
DAMAGE = {
    "empty": (lambda data: b"", "has 0 bytes"),
    "cut": (lambda data: data[:-10], "bytes, and"),
    "longer": (lambda data: data + b" ", "bytes, and"),
    "one byte": (lambda data: data[:20] + bytes([data[20] ^ 1]) + data[21:], "checksum"),
}


def methods(s3):
    return [request.method for request in s3.server.requests]


@pytest.mark.parametrize("compression", ["", "gzip"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_file_fails_the_pull_naming_xcom_file_and_cause(store, damage, compression):
    store.configure(compression=compression)
    row = push(RECORDS, key="invoices")
    path, (change, cause) = facts(row)["path"], DAMAGE[damage]
    store.write(path, change(store.read(path)))
    with pytest.raises(XComFileError, match=f"XCom 'invoices' of task 'task'.*{path}.*{cause}"):
        pull(row)


def test_missing_file_fails_the_pull(store):
    row = push(RECORDS)
    store.remove(facts(row)["path"])
    with pytest.raises(XComFileError, match="the file is missing"):
        pull(row)


def test_value_survives_a_new_base_path(store):
    row = push(RECORDS)
    store.configure(path=f"{store.base}-new")
    assert pull(row) == RECORDS


def test_value_survives_a_renamed_connection(s3, monkeypatch):
    row = push(RECORDS)
    facts(row)["conn_id"] = "since_removed"
    assert pull(row) == RECORDS
    s3.configure(path=f"{s3.base}-new")
    with pytest.raises(XComFileError, match="since_removed"):
        pull(row)


@pytest.mark.parametrize("compression", ["", "gzip", "zstd", "bz2", "zip"])
def test_refused_upload_fails_the_push(s3, compression):
    s3.configure(compression=compression)
    s3.server.refuse = lambda method, _path: 403 if method == "PUT" else None
    with pytest.raises(XComFileError, match="could not be written.*PermissionError"):
        push(RECORDS)
    assert s3.files() == []


def test_store_that_stays_unavailable_fails_the_push(s3, monkeypatch):
    connection = s3.server.connection(config_kwargs={"retries": {"max_attempts": 0}})
    monkeypatch.setenv("AIRFLOW_CONN_IMPATIENT", connection)
    s3.configure(path=f"s3://impatient@{s3.bucket}", compression="gzip")
    s3.server.refuse = lambda method, _path: 503 if method == "PUT" else None
    with pytest.raises(XComFileError, match="could not be written"):
        push(RECORDS)


@pytest.mark.parametrize("step", ["partNumber=2", "complete"])
def test_failed_multipart_upload_is_aborted(s3, step):
    def refuse(method, path):
        return 403 if step in path or (step == "complete" and method == "POST" and "uploadId" in path) else None

    s3.server.refuse = refuse
    with pytest.raises(XComFileError):
        push(bytes(BLOCK_SIZE + 100))
    assert (s3.files(), s3.open_uploads()) == ([], [])


def test_throttling_is_retried(s3):
    s3.server.refuse = lambda _method, _path: 503 if len(s3.server.requests) % 2 else None
    assert pull(push(RECORDS)) == RECORDS
    assert len(s3.server.requests) == 4


@pytest.mark.parametrize("compression", ["", "gzip", "zstd"])
def test_full_disk_fails_the_push_and_leaves_nothing(folder, compression):
    folder.configure(compression=compression)
    value, limits = [os.urandom(50).hex() for _ in range(40_000)], resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, limits[1]))
    try:
        with pytest.raises(XComFileError, match="File too large"):
            push(value)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert folder.files() == []


def test_kill_during_a_second_push_leaves_the_first_value_whole(folder):
    row = push(RECORDS)
    script = "from support.backend import push; import itertools; push({'n': n} for n in itertools.count())"
    with subprocess.Popen([sys.executable, "-c", f"import sys; sys.path[:] = {sys.path}; {script}"]) as writer:
        while len(folder.files()) < 2 and writer.poll() is None:
            time.sleep(0.01)
        writer.kill()
    assert writer.returncode == -signal.SIGKILL
    assert pull(row) == RECORDS


def test_push_and_pull_take_one_request_each_and_need_only_object_rights(s3):
    s3.server.refuse = lambda _method, path: None if f"/{s3.bucket}/xcom/" in path.partition("?")[0] else 403
    row = push([{"day": date(2026, 1, 1)}] * 50_000)
    assert len(pull(row)) == 50_000
    purge(row)
    assert (methods(s3), s3.files()) == (["PUT", "GET", "DELETE"], [])


def test_file_of_several_blocks_round_trips(store):
    value = os.urandom(2 * BLOCK_SIZE)
    assert pull(push(value)) == value


@pytest.mark.parametrize(("size", "parts"), [(PART_SIZE, 0), (PART_SIZE + 1, 2), (4 * PART_SIZE, 4)])
def test_parts_arrive_whole_and_in_order_though_some_are_throttled(s3, size, parts):
    throttled = set()

    def refuse_odd_parts_once(_method, path):
        if re.search(r"partNumber=[13]", path) and path not in throttled:
            throttled.add(path)
            return 503
        return None

    s3.server.refuse = refuse_odd_parts_once
    value = os.urandom(size)
    assert s3.read(facts(push(value))["path"]) == value
    assert len({request.path for request in s3.server.requests if "partNumber" in request.path}) == parts
    assert s3.open_uploads() == []


def test_mistyped_bucket_is_not_created(s3):
    s3.configure(path="s3://store@mistyped/xcom")
    with pytest.raises(XComFileError, match="s3://mistyped/xcom/.*bucket does not exist"):
        push(RECORDS)
    assert "mistyped" not in [bucket["Name"] for bucket in s3.server.client.list_buckets()["Buckets"]]


def test_unknown_connection_does_not_fall_back_to_the_machines_credentials(s3, monkeypatch):
    for name, value in {"ACCESS_KEY_ID": "a", "SECRET_ACCESS_KEY": "b", "ENDPOINT_URL": s3.server.endpoint}.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    s3.configure(path=f"s3://mistyped@{s3.bucket}/xcom")
    with pytest.raises(SettingError, match="connection 'mistyped'"):
        push(RECORDS)
    assert s3.server.requests == []


def test_purge_removes_one_xcoms_files_only(store):
    store.configure(threshold=0)
    kept, gone = push(RECORDS), push({"rows": RECORDS, "array": numpy.eye(2)})
    purge(gone)
    purge(gone)
    assert store.files() == sorted([facts(kept)["path"], facts(kept)["sidecar"]["path"]])


def test_refused_purge_does_not_fail_the_task(s3):
    row = push(RECORDS)
    s3.server.refuse = lambda _method, _path: 403
    purge(row)
    assert len(s3.files()) == 1


def test_threshold_zero_keeps_keys_and_values_out_of_the_row(s3):
    s3.configure(threshold=0)
    value = [{"alice@example.org": date(2026, 1, 1), "note": "private"}]
    row = push(value)
    assert facts(row)["details"] == {}
    assert "alice" not in json.dumps(row)
    assert pull(row) == value
    assert methods(s3) == ["PUT", "PUT", "GET", "GET"]


def test_reference_stays_small_whatever_it_describes(folder):
    marks = os.urandom(200_000)
    values = [
        [{f"a rather long column name {n}": 1 for n in range(900)}],
        [{"mixed": date(2026, 1, 1) if byte % 2 else "n/a"} for byte in marks],
        [numpy.array(1)] * 300,
    ]
    for value in values:
        row = push(value, key="é" * 512, run_id="é" * 250)
        assert len(json.dumps(row)) <= 16_000
        assert pull(row) == value


def test_another_backend_raises_instead_of_handing_over_the_reference(folder):
    with pytest.raises(XComFileError, match="xcom_backend"):
        BaseXCom.deserialize_value(SimpleNamespace(value=push(RECORDS)))


def test_reference_pushed_as_a_dict_is_only_a_dict(folder):
    row = push(RECORDS)
    folder.configure(threshold=10**6)
    lookalike = push(row)
    purge(lookalike)
    assert (pull(lookalike), pull(row)) == (row, RECORDS)


@pytest.mark.parametrize("compression", ["gzip", "zstd", "bz2", "xz", "zip"])
def test_every_compression_round_trips_values_and_streams(folder, compression):
    folder.configure(compression=compression)
    records = RECORDS * 300
    row = push(records)
    assert facts(row)["size"] < len(json.dumps(records)) / 5
    assert pull(row) == list(pull(push(iter(records)))) == records


def test_gzip_file_is_ordinary(folder):
    folder.configure(compression="gzip")
    path = facts(push(RECORDS))["path"]
    assert path.endswith(".json.gz")
    assert json.loads(gzip.decompress(folder.read(path))) == RECORDS
