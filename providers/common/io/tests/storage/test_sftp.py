"""The backend on a second kind of store, which has folders and none of S3's calls."""

import json
import uuid
from decimal import Decimal
from pathlib import Path

import duckdb
import polars
import pytest

from airflow.providers.common.io_xcom.compat import get_connection
from airflow.providers.common.io_xcom.errors import XComFileError
from airflow.providers.common.io_xcom.reference import XComId
from airflow.providers.common.io_xcom.storage.files import BLOCK_SIZE
from airflow.providers.common.io_xcom.tables.table import table_expression
from support.backend import facts, pull, purge, push
from support.sftp import OnSFTP, SFTPServer

ROWS = [{"n": n, "price": Decimal("0.10"), "pair": (n, "a")} for n in range(100)]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with SFTPServer(tmp_path_factory.mktemp("sftp")) as running:
        yield running


@pytest.fixture
def sftp(server, monkeypatch):
    with OnSFTP(server, f"xcom-{uuid.uuid4().hex}", monkeypatch) as store:
        yield store


@pytest.fixture
def hook(monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_DUCK", '{"conn_type": "duckdb_xcom"}')
    return get_connection("duck").get_hook()


def only_file(store):
    (url,) = store.files()
    return Path(url.removeprefix("file://"))


@pytest.mark.parametrize("compression", ["", "gzip"])
@pytest.mark.parametrize("value", [ROWS, b"", b"\0\1"], ids=["records", "no bytes", "bytes"])
def test_value_comes_back(sftp, compression, value):
    sftp.configure(compression=compression, threshold=0)
    row = push(value)
    assert facts(row)["path"].startswith("sftp://")
    assert pull(row) == value


def test_file_is_plain(sftp):
    push([{"n": 1}])
    assert json.loads(only_file(sftp).read_bytes()) == [{"n": 1}]


def test_frame_comes_back(sftp):
    frame = polars.DataFrame({"n": range(1000)})
    assert pull(push(frame)).equals(frame)


def test_stream_of_several_blocks_is_checked_block_by_block(sftp):
    items = [{"n": n, "text": "x" * 100_000} for n in range(350)]
    row = push(iter(items))
    assert facts(row)["size"] > 2 * BLOCK_SIZE
    assert list(pull(row)) == items

    with only_file(sftp).open("r+b") as file:
        file.seek(BLOCK_SIZE + 50)
        file.write(b"y")
    with pytest.raises(XComFileError, match="checksum differs"):
        list(pull(row))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda file: file.write_bytes(file.read_bytes().replace(b"99", b"98")), "checksum differs"),
        (lambda file: file.write_bytes(file.read_bytes()[:-1]), "bytes, and .* were written"),
        (lambda file: file.write_bytes(file.read_bytes() + b" "), "bytes, and .* were written"),
        (Path.unlink, "the file is missing"),
    ],
    ids=["changed", "cut", "grown", "missing"],
)
def test_damage_is_an_error(sftp, damage, message):
    row = push(ROWS)
    damage(only_file(sftp))
    with pytest.raises(XComFileError, match=message):
        pull(row)


def test_failed_push_leaves_no_file(sftp):
    def rows():
        yield from ROWS * 100
        raise ConnectionError("the API went away")

    with pytest.raises(ConnectionError, match="went away"):
        push(rows())
    assert sftp.files() == []


def test_purge_deletes_only_its_own_files(sftp, caplog):
    sftp.configure(threshold=0)
    kept = push(ROWS)
    files = sftp.files()
    purged = push(ROWS)
    purge(purged)
    purge(purged)
    assert sftp.files() == files
    assert pull(kept) == ROWS
    assert "Could not delete" not in caplog.text


@pytest.mark.parametrize("compression", ["", "gzip"])
def test_duckdb_connection_reads_every_format(sftp, hook, compression):
    sftp.configure(compression=compression)
    values = [[{"n": 1}] * 1000, iter([{"n": 2}]), polars.DataFrame({"n": [4]})]
    table = table_expression([(XComId("d", "r", "t", "k"), push(value)) for value in values])
    assert hook.get_first(f"SELECT sum(n) FROM {table}") == (1006,)


def test_duckdb_connection_takes_a_glob(sftp, hook):
    paths = [facts(push([{"n": n}]))["path"] for n in (1, 2)]
    folder = paths[0].rpartition("/")[0]
    assert hook.get_first(f"SELECT sum(n) FROM read_json('{folder}/*.json')") == (3,)


def test_duckdb_connection_reads_nothing_else_on_the_server(server, sftp, hook):
    (server.root / "other.json").write_text("[]")
    with pytest.raises((duckdb.Error, PermissionError), match="outside the XCom store"):
        hook.get_records("FROM read_json('sftp:///other.json')")


def test_tasks_get_the_path_and_query_it(sftp, dag_runs):
    outcomes = dag_runs.home(path=sftp.base).run("on_sftp").outcomes
    assert outcomes["get_path"] == ["sftp", '[{"n":1},']
    assert outcomes["sql"] == [(500,)]
