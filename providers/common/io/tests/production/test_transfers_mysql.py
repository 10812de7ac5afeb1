"""The transfers on a database that they know nothing of."""

from datetime import date, datetime, timedelta
from decimal import Decimal

import pytest
from airflow.providers.common.sql.hooks.sql import DbApiHook
from airflow.providers.common.sql.operators.sql import BaseSQLOperator

from support.backend import pull, push
from support.databases import Database
from support.load_cases import LoadCases
from support.processes import LOOPBACK, free_port
from support.servers import MySQL

pytestmark = pytest.mark.production


class PyMySqlHook(DbApiHook):
    """A hook with nothing but a connection."""

    conn_name_attr = "mysql_conn_id"

    def get_conn(self):
        import pymysql

        return pymysql.connect(host=LOOPBACK, port=self.connection.port, user="root", database="airflow")


class MySqlDatabase(Database):
    def run(self, *statements):
        return list(super().run(*statements) or ())


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    running = MySQL(tmp_path_factory.mktemp("mysql"), tmp_path_factory.mktemp("logs") / "mysql.log", free_port())
    running.start()
    try:
        running.wait_until(running.is_ready)
        yield running
    finally:
        running.kill()


@pytest.fixture
def database(server, monkeypatch):
    def get_hook(conn_id, hook_params=None):
        return PyMySqlHook(conn_id, escape_word_format="`{}`")

    monkeypatch.setattr(BaseSQLOperator, "get_hook", staticmethod(get_hook))
    database = MySqlDatabase("shop", monkeypatch.setenv, conn_type="mysql", port=server.port)
    database.run("DROP DATABASE airflow", "CREATE DATABASE airflow CHARACTER SET utf8mb4")
    return database


class TestLoads(LoadCases):
    pass


def test_every_type_goes_out_and_back_and_names_stay_text(folder, database):
    kinds = ["BIGINT UNSIGNED", "DECIMAL(30, 10)", "DOUBLE", "DATE", "DATETIME(6)", "TIME", "BLOB", "JSON"]
    columns = ", ".join(f"`{n}``; %s` {kind}" for n, kind in enumerate(kinds))
    database.run(f"CREATE TABLE `order` ({columns})", "CREATE TABLE `two``%` LIKE `order`")
    cells = [2**64 - 1, Decimal("1234567890123456789.0123456789"), 0.1, date(2020, 1, 2), datetime.max]
    record = {f"{n}`; %s": cell for n, cell in enumerate([*cells, timedelta(hours=-30), b"\0\xff", '{"a": 1}'])}
    database.load("order", push([record]))
    database.load("two`%", row := database.fetch("SELECT * FROM `order`"))
    assert pull(row).to_pylist() == [record]
    assert database.run("SELECT * FROM `two``%`") == [tuple(record.values())]
