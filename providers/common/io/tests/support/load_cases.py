"""What a load does on every database. A subclass gives the ``database`` fixture."""

import logging
import traceback
from decimal import Decimal

import pyarrow as pa
import pytest

from airflow.providers.common.io_xcom.errors import XComFileError
from airflow.providers.common.io_xcom.tables.databases import progress
from airflow.providers.common.io_xcom.tables.databases.loading import LoadError
from support.backend import facts, push
from support.tables import pushed_as

TEXTS = [
    None,
    "",
    "\\N",
    "NULL",
    "\\.",
    "\n\\.\n",
    'a,"b"\r\n\tc\\',
    "'); DROP TABLE people; --",
    "%s ? é 🙂",
    "\ufeff",
]


class LoadCases:
    @pytest.fixture
    def people(self, database):
        database.run(
            "CREATE TABLE people (id INTEGER PRIMARY KEY, name VARCHAR(99) NOT NULL, city VARCHAR(9) DEFAULT 'Oslo')",
            "INSERT INTO people VALUES (-1, 'old', 'Rome')",
        )
        return lambda: database.run("SELECT * FROM people ORDER BY id")

    def test_columns_match_by_name_over_small_empty_and_large_pieces(self, folder, database, people):
        folder.configure(threshold=1000)
        rows = push([{"name": "a", "ID": 1}]), push([]), push(pa.table({"ID": [2], "name": ["b"]}))
        assert database.load(" people ", *rows) == 2
        assert people() == [(-1, "old", "Rome"), (1, "a", "Oslo"), (2, "b", "Oslo")]

    def test_replace_keeps_the_table(self, folder, database, people):
        database.load("people", push([{"id": -1, "name": "new"}]), if_exists="Replace")
        assert people() == [(-1, "new", "Oslo")]
        assert database.load("people", push([]), if_exists="replace") == 0
        assert people() == []

    @pytest.mark.parametrize("last", [{"id": 7, "name": "secret"}, {"id": "secret", "name": "secret"}])
    def test_bad_last_row_leaves_the_old_rows_and_shows_no_cell(self, folder, database, people, caplog, last):
        records = [{"id": n, "name": "secret"} for n in range(6000)]
        with pytest.raises(LoadError, match="people.* refused the rows of XCom 'return_value'") as raised:
            database.load("people", push(records), push([last]), if_exists="replace")
        assert people() == [(-1, "old", "Rome")]
        assert raised.value.__context__ is None
        assert "secret" not in "".join(traceback.format_exception(raised.value)) + caplog.text

    def test_damaged_file_leaves_the_old_rows(self, folder, database, people):
        good, bad = push([{"id": 1, "name": "a"}]), push([{"id": 2, "name": "b"}])
        folder.write(facts(bad)["path"], b'[{"id":3,"name":"b"}]')
        with pytest.raises(XComFileError, match="checksum"):
            database.load("people", good, bad, if_exists="replace")
        assert people() == [(-1, "old", "Rome")]

    def test_unknown_column_is_named(self, folder, database, people):
        with pytest.raises(ValueError, match="column 'age', and .*people.* has no column of its own for it"):
            database.load("people", push([{"id": 1, "age": 2}]), if_exists="replace")
        assert people() == [(-1, "old", "Rome")]

    def test_cells_stay_text(self, folder, database):
        database.run("CREATE TABLE texts (id INTEGER, cell TEXT)")
        database.load("texts", pushed_as([{"id": n, "cell": cell} for n, cell in enumerate(TEXTS)], "jsonl"))
        assert database.run("SELECT * FROM texts ORDER BY id") == list(enumerate(TEXTS))

    def test_mixed_column_is_its_cells_and_not_their_json(self, folder, database, people):
        database.load("people", push([{"id": 1, "name": 'a"'}, {"id": "2", "name": 3}]), if_exists="replace")
        assert people() == [(1, 'a"', "Oslo"), (2, "3", "Oslo")]

    def test_long_load_logs_its_progress(self, folder, database, people, caplog, monkeypatch):
        monkeypatch.setattr(progress, "REPORT_SECONDS", 0)
        with caplog.at_level(logging.INFO):
            database.load("people", push([{"id": 1, "name": "a"}]), push([{"id": 2, "name": "b"}]))
        assert "Sent 1 of 2 rows" in caplog.text


class CreatingCases(LoadCases):
    def test_missing_table_is_created_and_names_stay_text(self, folder, database):
        name = 'a"; DROP TABLE t; -- %s ?'
        database.load('x"); DROP TABLE t; -- %', push([{name: "a", "select": 1}]))
        table = '"x""); DROP TABLE t; -- %"'
        database.load(table, push([{"select": 2**40}]))
        assert database.run(f'SELECT "a""; DROP TABLE t; -- %s ?", "select" FROM {table}') == [("a", 1), (None, 2**40)]

    def test_failed_load_creates_no_table(self, folder, database):
        folder.remove(facts(row := push([{"id": 1}]))["path"])
        with pytest.raises(XComFileError):
            database.load("fresh", row)
        database.run("CREATE TABLE fresh (id INTEGER)")

    def test_empty_table_creates_its_columns(self, folder, database):
        database.load("fresh", push([]))
        database.load("fresh", push(pa.table({"id": pa.array([], pa.int32())})))
        database.load("Fresh", push([{"id": 5}]))
        assert database.run("SELECT id FROM fresh") == [(5,)]


class TypedCases(CreatingCases):
    @pytest.mark.parametrize("record", [{"whole": 1.5}, {"money": Decimal("1.005")}])
    def test_no_number_is_rounded(self, folder, database, record):
        database.run("CREATE TABLE sums (whole INTEGER, money DECIMAL(10, 2))")
        database.load("sums", push([{"whole": 2.0, "money": Decimal("1.500")}]))
        with pytest.raises((ValueError, LoadError), match=f"olumn '{next(iter(record))}'"):
            database.load("sums", push([record]))
        assert database.run("SELECT * FROM sums") == [(2, Decimal("1.50"))]
