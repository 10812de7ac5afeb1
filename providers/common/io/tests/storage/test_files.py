import gzip
import json
import os
import re
import resource
from datetime import date
from types import SimpleNamespace

import fsspec.config
import numpy
import pytest
from airflow.sdk.bases.xcom import BaseXCom

from airflow.providers.common.io_xcom.errors import SettingError, XComFileError
from airflow.providers.common.io_xcom.settings import Location
from airflow.providers.common.io_xcom.storage.connections import store_of
from airflow.providers.common.io_xcom.storage.files import BLOCK_SIZE
from airflow.providers.common.io_xcom.storage.stores.s3 import MAX_PARTS, PART_SIZE, S3
from support.backend import facts, pull, purge, push

RECORDS = [{"id": n, "total": 1234} for n in range(100)]


def methods(s3):
    return [request.method for request in s3.server.requests]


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


def test_push_pull_and_purge_need_only_object_rights(s3):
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


def test_kms_setting_of_s3fs_reaches_small_and_multipart_uploads(s3, monkeypatch):
    encryption = {"ServerSideEncryption": "aws:kms", "SSEKMSKeyId": "alias/xcom"}
    monkeypatch.setitem(fsspec.config.conf, "s3", {})
    fsspec.config.set_conf_env(fsspec.config.conf, {"FSSPEC_S3": json.dumps({"s3_additional_kwargs": encryption})})
    monkeypatch.setenv("AIRFLOW_CONN_ENCRYPTING", s3.server.connection())
    s3.configure(path=f"s3://encrypting@{s3.bucket}")
    for size in (1, PART_SIZE + 1):
        key = facts(push(bytes(size)))["path"].split("/", 3)[3]
        assert s3.server.client.head_object(Bucket=s3.bucket, Key=key).items() >= encryption.items()


@pytest.mark.parametrize(("version", "parameter"), [(None, "X-Amz-Signature="), ("s3", "&Signature=")])
def test_urls_are_signed_with_version_4_unless_the_connection_says_otherwise(s3, monkeypatch, version, parameter):
    config = {"signature_version": version} if version else {}
    monkeypatch.setenv(f"AIRFLOW_CONN_SIGNING_{version}".upper(), s3.server.connection(config_kwargs=config))
    location = Location(f"s3://{s3.bucket}/key", f"signing_{version}")
    assert parameter in store_of(location).sign(location.url, 60)
    assert s3.server.requests == []


def test_url_is_signed_for_the_buckets_region_when_the_connection_has_no_endpoint(s3, monkeypatch):
    s3.server.client.create_bucket(Bucket="far-away", CreateBucketConfiguration={"LocationConstraint": "eu-west-1"})
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3.server.endpoint)
    monkeypatch.setenv("AIRFLOW_CONN_AS_ON_AWS", s3.server.connection(endpoint_url=None))
    location = Location("s3://far-away/key", "as_on_aws")
    assert "%2Feu-west-1%2Fs3" in store_of(location).sign(location.url, 60)


@pytest.mark.parametrize(("host", "sizes"), [("s3.example.org", 2), ("account.r2.cloudflarestorage.com", 1)])
def test_parts_reach_150_gib_and_on_r2_are_equal(host, sizes):
    upload = S3(SimpleNamespace(endpoint_url=f"https://{host}")).begin("s3://bucket/key")
    parts = [upload.part_size(number + 1) for number in range(MAX_PARTS)]
    assert (len(set(parts)), sum(parts) > 150 * 2**30) == (sizes, True)
    with pytest.raises(OSError, match="split the value"):
        upload.part_size(MAX_PARTS + 1)


def test_unknown_connection_does_not_fall_back_to_the_machines_credentials(s3, monkeypatch):
    for name, value in {"ACCESS_KEY_ID": "a", "SECRET_ACCESS_KEY": "b", "ENDPOINT_URL": s3.server.endpoint}.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    s3.configure(path=f"s3://mistyped@{s3.bucket}/xcom")
    with pytest.raises(SettingError, match="connection 'mistyped'"):
        push(RECORDS)
    assert s3.server.requests == []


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
