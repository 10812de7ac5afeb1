"""The transfers on a PostgreSQL of their own, through both of its drivers."""

import itertools
import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest

from airflow.providers.common.io_xcom import fetch_table
from airflow.providers.common.io_xcom.tables.databases.loading import LoadError
from support.backend import in_task, pull, push
from support.dag_runs import TESTS
from support.databases import Database, running_postgres
from support.load_cases import TEXTS, TypedCases
from support.processes import LOOPBACK, wait_for
from support.sql import of_rows
from support.tables import frame

pytestmark = pytest.mark.production

# A type, the Arrow type that it arrives as, and values.
TYPED = [
    ("boolean", pa.bool_(), "t", "f"),
    ("smallint", pa.int16(), "-32768", "0"),
    ("integer", pa.int32(), "2147483647", "0"),
    ("bigint", pa.int64(), "-9223372036854775808", "1"),
    ("real", pa.float32(), "0.1", "-Infinity"),
    ("float8", pa.float64(), "0.30000000000000004", "NaN", "-0", "5e-324", "1e22"),
    ("numeric(10, 2)", pa.decimal128(10, 2), "-12345678.90", "0"),
    ("numeric", pa.decimal128(38, 19), "1234567890123456789.0123456789012345678", "-0.0000000000000000001"),
    ("text", pa.string(), *TEXTS[::-1][:-1]),
    ("char(3)", pa.string(), "a"),
    ("bytea", pa.binary(), "\\x00ff", ""),
    ("date", pa.date32(), "0001-01-01", "9999-12-31"),
    ("time", pa.time64("us"), "23:59:59.999999", "00:00"),
    ("timestamp", pa.timestamp("us"), "2020-01-01 00:00:00.1", "0001-01-01"),
    ("timestamptz", pa.timestamp("us", "UTC"), "2020-01-01 00:00+05:30", "1800-01-01 00:00+00"),
    ("interval", pa.duration("us"), "1 day", "-2 days -00:00:00.5", "0", "03:00"),
    ("uuid", pa.uuid(), "5d5c7e2e-0000-4000-8000-000000000001"),
    ("jsonb", pa.json_(), '{"a": 0.1000000000000000000001}', "null", '"text"'),
    ("integer[]", pa.list_(pa.int32()), "{1,NULL}", "{}"),
    ("text[]", pa.list_(pa.string()), '{"NULL",NULL,"","a,\\"b\\\\ }"}', "{}"),
    ("timestamp[]", pa.list_(pa.timestamp("us")), '{"2020-01-01 01:00"}'),
]
AS_TEXT = [
    ("numeric", "1" * 50 + ".5", "1.50"),
    ("numeric", "Infinity", "1"),
    ("numeric(10, 2)", "NaN", "1.50"),
    ("numeric(60, 1)", "1" * 50),
    ("date", "infinity", "0044-03-15 BC", "10000-01-01"),
    ("timestamptz", "-infinity", "2020-01-01 00:00+00"),
    ("time", "24:00"),
    ("timetz", "12:00+02"),
    ("interval", "1 mon", "1 day"),
    ("interval", "36:00"),
    ("interval", "1 day -01:00"),
    ("inet", "192.0.2.1/24"),
    ("int4range", "[1,5)", "empty"),
    ("integer[]", "{{1,2},{3,4}}", "[0:0]={1}"),
    ("bit(3)", "101"),
    ("money", "1.50"),
    ("point", "(1,2)"),
]
_numbers = itertools.count()


@pytest.fixture(scope="module")
def server():
    with running_postgres() as running:
        yield running


@pytest.fixture(params=["psycopg", "psycopg2"])
def database(request, server, monkeypatch):
    from airflow.providers.postgres.hooks import postgres

    if request.param == "psycopg" and not postgres.USE_PSYCOPG3:
        pytest.skip("On this Airflow the hook uses only psycopg2")
    monkeypatch.setattr(postgres, "USE_PSYCOPG3", request.param == "psycopg")
    schema = f"test{next(_numbers)}"
    extra = {"options": f"-c search_path={schema} -c TimeZone=Europe/Berlin -c extra_float_digits=1"}
    where = {"host": LOOPBACK, "port": server.port, "login": "airflow", "schema": "postgres", "extra": extra}
    database = Database("shop", monkeypatch.setenv, conn_type="postgres", **where)
    database.run(f"CREATE SCHEMA {schema}")
    return database


def fill(database, columns):
    database.run(f"CREATE TABLE one ({', '.join(f'c{n} {kind}' for n, (kind, *_) in enumerate(columns))})")
    with database.connect() as connection:
        rows = [*itertools.zip_longest(*(values for _, *values in columns)), [None] * len(columns)]
        connection.cursor().executemany(f"INSERT INTO one VALUES ({', '.join(['%s'] * len(columns))})", rows)
        connection.commit()


class TestLoads(TypedCases):
    pass


@pytest.mark.parametrize("way", ["fetch", "handle"])
def test_every_type_goes_out_and_back_unchanged(folder, database, way):
    fill(database, [(kind, *values) for kind, _, *values in TYPED] + AS_TEXT)
    row = getattr(database, way)("SELECT * FROM one")
    assert pull(row).schema.types == [kind for _, kind, *_ in TYPED] + [pa.string()] * len(AS_TEXT)
    database.run("CREATE TABLE two (LIKE one)")
    database.load("two", row)
    assert database.run("SELECT two::text FROM two") == database.run("SELECT one::text FROM one")


def test_created_table_holds_equal_values_and_duckdb_reads_them(folder, database, duck):
    fill(database, [(kind, *values) for kind, _, *values in TYPED])
    database.load("two", row := database.fetch("SELECT * FROM one"))
    assert database.run("SELECT count(*) FROM (TABLE one INTERSECT ALL TABLE two) AS both_") == [(len(TEXTS),)]
    assert duck.sql(f"SELECT sum(c6), max(c18[1]) FROM {of_rows(row)}").fetchall() == [(Decimal("-12345678.90"), 1)]


@pytest.mark.parametrize("way", ["fetch", "handle"])
def test_no_rows_keep_their_types(folder, database, way):
    fill(database, [(kind, *values) for kind, _, *values in TYPED if kind != "numeric"])
    table = pull(getattr(database, way)("SELECT * FROM one WHERE false"))
    assert (len(table), table.schema.types) == (0, [kind for name, kind, *_ in TYPED if name != "numeric"])


def test_last_row_can_outgrow_a_type(folder, database):
    late = "(CASE WHEN n < 40000 THEN {} ELSE {} END)::{}".format
    columns = [late("1.5", "0.001", "numeric"), late("'2020-01-01'", "'infinity'", "timestamp")]
    columns.append(late("""'{"a b",c}'""", "'{{a},{b}}'", "text[]"))
    listed = ", ".join(f"{cell} AS c{n}" for n, cell in enumerate(columns))
    table = pull(database.fetch(f"SELECT {listed} FROM generate_series(1, 40000) AS n"))
    assert table.take([0, 39_999]).to_pydict() == {
        "c0": [Decimal("1.5"), Decimal("0.001")],
        "c1": ["2020-01-01 00:00:00", "infinity"],
        "c2": ['{"a b",c}', "{{a},{b}}"],
    }
    assert (len(table), len(folder.files())) == (40_000, 1)


def test_lone_column_keeps_null_apart_from_empty_text(folder, database):
    database.load("texts", push([{"cell": cell} for cell in TEXTS[::-1]]))
    assert pull(database.fetch("TABLE texts"))["cell"].to_pylist() == TEXTS[::-1]


@pytest.mark.parametrize("autocommit", [False, True])
def test_statements_as_users_write_them(folder, database, autocommit, caplog):
    def fetched(sql, **options):
        return pull(database.fetch(sql, autocommit=autocommit, **options)).to_pydict()

    assert fetched("-- first\nSELECT '%;' AS a; -- last\n") == {"a": ["%;"]}
    assert fetched("SELECT %(a)s AS a, '%%' AS b", parameters={"a": "'); --"}) == {"a": ["'); --"], "b": ["%"]}
    assert fetched(["CREATE TABLE t AS SELECT 1 AS a", "SELECT * FROM t"]) == {"a": [1]}
    assert "can be streamed" not in caplog.text
    assert fetched("INSERT INTO t VALUES (2) RETURNING a, 'infinity'::date AS b") == {"a": [2], "b": ["infinity"]}
    assert database.run("TABLE t") == [(1,), (2,)]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT * FROM absent", '"absent" does not exist'),
        ("SELECT 1 / (200000 - n) AS a FROM generate_series(1, 200000) AS n", "division by zero"),
        ("SELECT 1 AS a, generate_series(1, 10000000000) AS a", "2 columns named 'a'"),
    ],
)
def test_failing_query_ends_and_leaves_no_file(folder, database, sql, message):
    threads = threading.active_count()
    with pytest.raises(Exception, match=message):
        database.fetch(sql)
    assert (folder.files(), threading.active_count()) == ([], threads)


def test_timeout_cancels_a_query_that_sends_nothing(folder, database):
    def time_out(*_):
        raise TimeoutError

    def when_running():
        wait_for(lambda: database.run("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"), "the query")
        os.kill(os.getpid(), signal.SIGUSR1)

    before = signal.signal(signal.SIGUSR1, time_out)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(when_running)
        with pytest.raises(TimeoutError):
            database.fetch("SELECT n, pg_sleep(n / 100000 * 600)::text FROM generate_series(1, 100000) AS n")
    signal.signal(signal.SIGUSR1, before)
    assert database.run("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'") == []


def test_settings_of_the_connection_change_no_value(folder, database, monkeypatch):
    connection = json.loads(os.environ["AIRFLOW_CONN_SHOP"])
    connection["extra"]["options"] += " -c extra_float_digits=0 -c bytea_output=escape -c DateStyle=German"
    connection["extra"] |= {"client_encoding": "LATIN1", "cursor": "dictcursor"}
    monkeypatch.setenv("AIRFLOW_CONN_SHOP", json.dumps(connection))
    record = {"é": "é🙂", "x": 0.1 + 0.2, "raw": b"\\x\xff\0", "day": date(2020, 3, 4)}
    database.load("t", push([record]))
    assert pull(database.fetch("SELECT * FROM t WHERE é LIKE %s", parameters=["é%"])).to_pylist() == [record]


def test_adbc_cursor_gives_its_arrow_output(folder, server):
    dbapi = pytest.importorskip("adbc_driver_postgresql.dbapi")
    url = f"postgresql://airflow@{LOOPBACK}:{server.port}/postgres"
    with dbapi.connect(url) as connection, connection.cursor() as cursor, in_task():
        cursor.execute("SELECT 1::smallint AS id")
        row = push(fetch_table(cursor))
    assert pull(row) == pa.table({"id": pa.array([1], pa.int16())})


def test_python_values_fit_the_columns_that_they_meet(folder, database):
    database.run('CREATE TABLE "Mixed" (a jsonb, b text[], c jsonb, d text, e interval, f timestamptz)')
    first = {"a": [1.0], "b": ["x y", None], "c": {"k": 'a"\n'}, "d": "one", "e": -timedelta(seconds=1)}
    moment = datetime(2020, 1, 1, tzinfo=UTC)
    database.load("Mixed", push([first | {"f": moment}, {"d": 2}]))
    assert database.run('TABLE "Mixed"') == [(*first.values(), moment), (None, None, None, "2", None, None)]
    with pytest.raises(LoadError, match="InvalidDatetimeFormat, line 2, column 'f'"):
        database.load("Mixed", push([{"f": None}, {"f": "soon"}]))
    with pytest.raises(ValueError, match="'f' has nanoseconds"):
        database.load("Mixed", push(pd.DataFrame({"f": [pd.Timestamp(1)]})))


def test_loads_at_once_create_one_table_and_replace_in_turn(folder, database):
    rows = [push(pa.table({"load": [n] * 20_000})) for n in range(4)]
    tasks = [database.loader("shared", row, if_exists="replace") for row in rows]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda task: task.execute({}), tasks))
    assert database.run("SELECT count(*), count(DISTINCT load) FROM shared") == [(20_000, 1)]


WORKER = """
import json, sys
from support.databases import Database
Database("shop", lambda *_: None).load("kept", json.loads(sys.argv[1]), if_exists="replace")
"""


@pytest.mark.parametrize("database", ["psycopg2"], indirect=True)
def test_killed_worker_leaves_the_old_rows(folder, database):
    database.run(
        "CREATE FUNCTION gate(id int) RETURNS bool LANGUAGE sql AS"
        " 'SELECT id < 5000 OR pg_advisory_xact_lock(1) IS NOT NULL'",
        "CREATE TABLE kept (id int CHECK (gate(id)))",
        "INSERT INTO kept VALUES (-1)",
    )
    row = json.dumps(push(pa.table({"id": range(10_000)})))
    with database.connect() as holder:
        holder.cursor().execute("SELECT pg_advisory_xact_lock(1)")
        worker = subprocess.Popen([sys.executable, "-c", WORKER, row], env=os.environ | {"PYTHONPATH": str(TESTS)})
        try:
            wait_for(lambda: database.run("SELECT 1 FROM pg_locks WHERE NOT granted"), "half of the load", 120)
            assert database.run("TABLE kept") == [(-1,)]
        finally:
            worker.send_signal(signal.SIGKILL)
            worker.wait()
    assert database.run("LOCK TABLE kept", "TABLE kept") == [(-1,)]


def test_handler_result_is_a_frame(folder, database):
    assert frame(database.handle("SELECT 1 AS id, 2.50 AS total"), kind="polars").rows() == [(1, Decimal("2.50"))]
