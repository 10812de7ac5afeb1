import duckdb
import polars
import pytest

from airflow.providers.common.io_xcom.compat import get_connection
from airflow.providers.common.io_xcom.reference import XComId
from airflow.providers.common.io_xcom.tables.table import table_expression
from support.backend import facts, push


@pytest.fixture
def hook(monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_DUCK", '{"conn_type": "duckdb_xcom"}')
    return get_connection("duck").get_hook()


@pytest.mark.parametrize("compression", ["", "gzip", "zstd"])
def test_connection_reads_every_format_in_the_store(store, hook, compression):
    store.configure(compression=compression)
    values = [[{"n": 1}] * 200_000, iter([{"n": 2}]), polars.DataFrame({"n": [4]})]
    table = table_expression([(XComId("d", "r", "t", "k"), push(value)) for value in values])
    assert hook.get_first(f"SELECT sum(n) FROM {table}") == (200_006,)


def test_connection_needs_only_object_rights(s3, hook):
    path = facts(push([{"n": 1}]))["path"]
    s3.server.refuse = lambda _method, url: None if f"/{s3.bucket}/xcom/" in url.partition("?")[0] else 403
    assert hook.get_records(f"FROM read_json('{path}')") == [(1,)]


@pytest.mark.parametrize(
    "where", ["{other}/a.json", "{other}/*.json", "{own}/xcom-other/a.json", "{own}/xcom/../a.json"]
)
def test_credentials_are_not_lent_outside_the_store(s3, hook, where):
    url = "s3://" + where.format(own=s3.bucket, other=s3.server.new_bucket())
    with pytest.raises((duckdb.Error, PermissionError), match="outside the XCom store"):
        hook.get_records(f"FROM read_json('{url}')")
    assert s3.server.requests == []


def test_connection_cannot_write_to_the_store(s3, hook):
    row = push([{"n": 1}])
    with pytest.raises((duckdb.Error, PermissionError), match="only reads"):
        hook.run(f"COPY (SELECT 2) TO '{facts(row)['path']}'")
    assert s3.read(facts(row)["path"]) == b'[{"n":1}]'
