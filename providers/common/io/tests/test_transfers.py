import math
import sqlite3
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pytest
from airflow.sdk import DAG

from airflow.providers.common.io_xcom import fetch_table
from airflow.providers.common.io_xcom.transfers import SqlToXComOperator, XComToSqlOperator
from support.backend import in_task, pull, push
from support.dag_runs import EXAMPLES
from support.databases import Database
from support.load_cases import CreatingCases, TypedCases
from support.tables import frame

DUCKDB_CELLS = [
    "true",
    "(-128)::TINYINT",
    "18446744073709551615::UBIGINT",
    "-9223372036854775807",
    "(10 ** 20)::HUGEINT",
    "0.1::FLOAT",
    "'NaN'::DOUBLE",
    "12345678901234567890.123456789::DECIMAL(38, 9)",
    "'é'",
    "'\\x00\\xFF'::BLOB",
    "DATE '0001-01-01'",
    "TIME '23:59:59.999999'",
    "TIMESTAMP '9999-12-31 01:02:03.4'",
    "TIMESTAMP_NS '2020-01-01 00:00:00.000000001'",
    "TIMESTAMPTZ '2020-01-01 00:00:00+05:30'",
    "INTERVAL '-2 days -3 seconds'",
    "'5d5c7e2e-0000-4000-8000-000000000001'::UUID",
    """'{"a": [1.10, null]}'::JSON""",
    "[1, NULL]",
    "{'a': [DATE '2020-01-01'], 'b': 1.5}",
    "MAP {'k': 1}",
    "'sad'::ENUM('ok', 'sad')",
]
DUCKDB_TEXTS = [
    "'infinity'::DATE",
    "'-infinity'::TIMESTAMP",
    "INTERVAL '-1 month 2 days'",
    "INTERVAL 36 HOURS",
    f"{2**127 - 1}::HUGEINT",
]


@pytest.fixture
def sqlite(tmp_path, monkeypatch):
    return Database("lite", monkeypatch.setenv, conn_type="sqlite", host=str(tmp_path / "lite.db"))


@pytest.fixture
def duckdb(tmp_path, monkeypatch):
    return Database("duck", monkeypatch.setenv, conn_type="duckdb", host=str(tmp_path / "duck.db"))


def counting(expression, rows):
    numbers = f"WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n < {rows - 1})"
    return f"{numbers} SELECT {expression} FROM numbers"


class TestSqlite(CreatingCases):
    @pytest.fixture
    def database(self, sqlite):
        return sqlite

    def test_every_type_goes_out_and_back(self, folder, sqlite):
        sqlite.run(
            "CREATE TABLE one (z INTEGER, y REAL, x TEXT, w BLOB, v NUMERIC, u)",
            "INSERT INTO one VALUES (-9223372036854775808, 9e999, '', x'00ff', 1, NULL)",
            "INSERT INTO one VALUES (NULL, 0.1, NULL, x'', 2.5, NULL)",
        )
        sqlite.load("two", row := sqlite.handle("SELECT * FROM one"))
        assert pull(row).column_names == list("zyxwvu")
        assert sqlite.run("SELECT * FROM two") == sqlite.run("SELECT * FROM one")

    def test_what_sqlite_lacks_is_exact_text(self, folder, sqlite):
        record = {"a": Decimal("1234567890123456789.10"), "b": datetime(2020, 1, 2, tzinfo=UTC), "c": math.nan}
        sqlite.load("t", push([record | {"d": [{"e": 1.0}], "f": timedelta(1, 1)}]))
        texts = ("1234567890123456789.10", "2020-01-02 00:00:00+00", "NaN", '[{"e":1.0}]', "1 day 00:00:01")
        assert sqlite.run("SELECT * FROM t") == [texts]

    def test_late_value_widens_its_column_and_leaves_one_file(self, folder, sqlite):
        late = "iif(n < 2999, {}, {})".format
        columns = [late("NULL", "'a'"), late("n", "0.5"), late("n", "'a'"), late("n + 9007199254740993", "0.5")]
        table = pull(sqlite.fetch(counting(", ".join(f"{cell} AS c{n}" for n, cell in enumerate(columns)), 3000)))
        assert [tuple(row.values()) for row in table.take([0, 2999]).to_pylist()] == [
            (None, 0.0, "0", "9007199254740993"),
            ("a", 0.5, "a", "0.5"),
        ]
        assert (len(table), len(folder.files())) == (3000, 1)

    def test_failing_query_leaves_no_file(self, folder, sqlite):
        with pytest.raises(sqlite3.OperationalError, match="overflow"):
            sqlite.fetch(counting("iif(n < 1500, NULL, abs(-9223372036854775807 - n / 30000)) AS c", 30_001))
        assert folder.files() == []


class TestDuckDB(TypedCases):
    @pytest.fixture
    def database(self, duckdb):
        return duckdb

    @pytest.mark.parametrize(("cells", "exists"), [(DUCKDB_CELLS, False), (DUCKDB_CELLS + DUCKDB_TEXTS, True)])
    def test_every_type_goes_out_and_back(self, folder, duckdb, cells, exists):
        columns = ", ".join(f"{cell} AS c{n}" for n, cell in enumerate(cells))
        duckdb.run(f"CREATE TABLE one AS SELECT {columns}", "INSERT INTO one (c0) VALUES (NULL)")
        duckdb.run(*["CREATE TABLE two AS FROM one"] * exists, "SELECT 1")
        duckdb.load("main.two", duckdb.handle("FROM one"), if_exists="replace")
        assert duckdb.run("SELECT count(*) FROM (FROM one INTERSECT FROM two)") == [(2,)]
        texts = "SELECT COLUMNS(*)::TEXT FROM"
        assert not exists or duckdb.run(f"{texts} one") == duckdb.run(f"{texts} two")

    def test_no_rows_keep_names_order_and_types(self, folder, duckdb):
        table = frame(duckdb.fetch("SELECT 1.5 AS z, uuid() AS a, INTERVAL 1 DAY AS m WHERE false"))
        assert table.schema == pa.schema({"z": pa.decimal128(18, 1), "a": pa.uuid(), "m": pa.duration("us")})

    @pytest.mark.parametrize("cell", ["1::UHUGEINT", "['12:00:00+02'::TIMETZ]"])
    def test_type_that_the_cursor_changes_is_refused(self, folder, duckdb, cell):
        with pytest.raises(TypeError, match="column 'odd' has the type .* Cast it to VARCHAR"):
            duckdb.handle(f"SELECT {{'BIT': 1}} AS fine, {cell} AS odd")


def test_one_name_twice_is_refused(folder, sqlite, duckdb):
    for database in (sqlite, duckdb):
        with pytest.raises(ValueError, match="2 columns named 'id'. Give each its own name with AS"):
            database.handle("SELECT 1 AS id, 2 AS id")
    assert folder.files() == []


def test_last_statement_gives_the_table(folder, sqlite):
    script = "CREATE TABLE t (id); INSERT INTO t VALUES (1); SELECT id FROM t;"
    assert pull(sqlite.fetch(script, split_statements=True)).to_pydict() == {"id": [1]}
    assert pull(sqlite.fetch("SELECT id FROM t WHERE id > ?", parameters=[1])).to_pydict() == {"id": []}
    with pytest.raises(ValueError, match="gives no table"):
        sqlite.fetch("DELETE FROM t")
    assert sqlite.run("SELECT id FROM t") == [(1,)]


def test_python_values_of_a_driver_keep_their_types(folder):
    rows = [
        (Decimal("1.5"), datetime(2020, 1, 2, tzinfo=UTC), date(1, 1, 1), time(1), timedelta(1), UUID(int=1), 2**70),
        (Decimal("-0.001"), None, None, None, None, None, 1),
    ]
    connection = sqlite3.connect(":memory:")
    connection.row_factory = lambda _cursor, row: rows[row[0]]
    with in_task():
        row = push(fetch_table(connection.execute("VALUES (0, 0, 0, 0, 0, 0, 0), (1, 0, 0, 0, 0, 0, 0)")))
    assert [tuple(record.values()) for record in pull(row).to_pylist()] == rows


def test_load_depends_on_its_source_also_when_it_is_mapped():
    with DAG("dag"):
        source = SqlToXComOperator(task_id="source", sql="SELECT 1")
        XComToSqlOperator(task_id="one", source=source, table="t")
        XComToSqlOperator.partial(task_id="many", source=source).expand(table=["a", "b"])
    assert source.downstream_task_ids == {"one", "many"}


def test_bad_arguments_fail_when_the_dag_is_parsed():
    with DAG("dag"):
        source = SqlToXComOperator(task_id="source", sql="SELECT 1")
        with pytest.raises(ValueError, match="Choose 'append' or 'replace'"):
            XComToSqlOperator(task_id="a", source=source, table="t", if_exists="fail")
        with pytest.raises(TypeError, match="takes a task or its output"):
            XComToSqlOperator(task_id="b", source="source", table="t")
        with pytest.raises(TypeError, match="takes no handler"):
            SqlToXComOperator(task_id="c", sql="SELECT 1", handler=list)


def test_example_runs_on_sqlite_and_duckdb(dag_runs, s3, tmp_path, monkeypatch):
    Database("shop", monkeypatch.setenv, conn_type="sqlite", host=str(tmp_path / "shop.db"))
    warehouse = Database("warehouse", monkeypatch.setenv, conn_type="duckdb", host=str(tmp_path / "warehouse.db"))
    home = dag_runs.home(path=s3.base).run(EXAMPLES / "example_transfers.py")
    assert (home.xcom("report"), home.xcom("load")) == ("c0 spent the most: 25050.00", 2)
    assert warehouse.run("FROM totals") == [("c0", 500, Decimal(25050)), ("c1", 500, Decimal(25000))]


def test_mapped_tasks_in_a_dag(dag_runs, tmp_path, monkeypatch):
    shop = Database("shop", monkeypatch.setenv, conn_type="sqlite", host=str(tmp_path / "shop.db"))
    home = dag_runs.home().run("transfers")
    assert home.outcomes["everything"] == (["name", "id", "page"], {0: 2, 1: 300})
    assert home.outcomes["counts"] == [{"page": 0, "count": 2}, {"page": 1, "count": 300}]
    assert home.outcomes["page of 2"] == home.outcomes["page of 300"] == ["id"]
    assert shop.run("SELECT id, name FROM more ORDER BY id") == [(0, "secret"), (7, "seven")]
    assert "secretcell" not in home.output
    assert not any(b"secretcell" in file.read_bytes() for file in home.path.glob("airflow.db*"))
