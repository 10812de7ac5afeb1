"""One real run of the ``inventory`` Dag, and for each test a copy of its database and files."""

import io
import json
import os
import sqlite3
import time
import uuid
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import pytest

from airflow import settings as airflow_settings
from airflow.providers.common.io_xcom.cli.__main__ import parser
from airflow.providers.common.io_xcom.compat import conf
from airflow.providers.common.io_xcom.settings import Location
from support.backend import Folder, push
from support.stores import any_store, azure, azure_server, bucket, gcs, gcs_server, sftp, sftp_server  # noqa: F401

MONTH = 30 * 86400


class Done(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Site:
    """An Airflow whose commands run in this process, through their real parser."""

    def __init__(self, database, store, monkeypatch, capsys):
        self.database, self.store, self._monkeypatch, self._capsys = database, store, monkeypatch, capsys
        self.table = "xcom_v2" if self.sql("SELECT 1 FROM sqlite_master WHERE name = 'xcom_v2'") else "xcom"
        ((self.run_id,),) = self.sql("SELECT run_id FROM dag_run")

    def __call__(self, *arguments, answer=""):
        self._monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        self._capsys.readouterr()
        try:
            parsed = parser().parse_args(arguments)
            parsed.func(parsed)
        except SystemExit as ending:
            return Done(ending.code, *self._capsys.readouterr())
        return Done(0, *self._capsys.readouterr())

    def sql(self, statement, *parameters):
        with closing(sqlite3.connect(self.database)) as connection, connection:
            return connection.execute(statement, parameters).fetchall()

    def rows_of(self, task_id):
        """Return the SQL condition for a task's XComs."""
        owned = f"task_id = '{task_id}'"
        return owned if self.table == "xcom" else f"task_instance_id IN (SELECT id FROM task_instance WHERE {owned})"

    def delete_rows(self, task_id):
        self.sql(f"DELETE FROM {self.table} WHERE {self.rows_of(task_id)}")

    def add_row(self, value, key=None, task_id="copied"):
        ids = ("id, task_instance_id", f"'{uuid.uuid4().hex}', ti.id")
        if self.table == "xcom":
            ids = ("dag_run_id, dag_id, run_id, task_id, map_index", "1, dag_id, run_id, task_id, -1")
        self.sql(
            f"INSERT INTO {self.table} ({ids[0]}, key, value, timestamp)"
            f" SELECT {ids[1]}, ?, ?, '2030-01-01 00:00:00.000000' FROM task_instance ti WHERE task_id = ?",
            *(key or uuid.uuid4().hex, json.dumps(value), task_id),
        )

    def push(self, value=("a", "b"), task_id="gone", **ids):
        """Write an XCom's files as its task would, and return the row without saving it."""
        return push(value, **{"dag_id": "inventory", "run_id": self.run_id, "task_id": task_id} | ids)

    def write(self, name, data=b"[1]"):
        url = Location.parse(self.store.base).child(name).url
        self.store.write(url, data)
        return url

    def files(self, containing=""):
        return [url for url in self.store.files() if containing in url]

    def age_files(self, seconds=MONTH):
        for url in self.files():
            os.utime(url.removeprefix("file://"), (time.time() - seconds,) * 2)


@pytest.fixture(scope="session")
def inventory(dag_runs):
    home = dag_runs.home({"AIRFLOW__XCOM_FILES__DEPLOYMENT": "prod"})
    return home.run(Path(__file__).with_name("inventory.py"))


def _reconnect():
    getattr(conf(), "invalidate_cache", lambda: None)()
    getattr(airflow_settings.conf, "invalidate_cache", lambda: None)()
    airflow_settings.dispose_orm(do_log=False)
    airflow_settings.configure_vars()
    airflow_settings.configure_orm()


@pytest.fixture
def open_site(inventory, tmp_path, monkeypatch, capsys):
    database = tmp_path / "airflow.db"
    with closing(sqlite3.connect(inventory.path / "airflow.db")) as original:
        original.execute("VACUUM INTO ?", [str(database)])

    def on(store):
        site = Site(database, store, monkeypatch, capsys)
        store.configure(deployment="prod", threshold=10)
        root = inventory.path / "xcom"
        for file in inventory.files():
            site.write(str(file.relative_to(root)), file.read_bytes())
        if type(store) is Folder:
            site.age_files()
        moved = Location.parse(store.base).url
        site.sql(f"UPDATE {site.table} SET value = replace(value, ?, ?)", f"file://{root}", moved)
        return site

    with pytest.MonkeyPatch.context() as environment:
        environment.setenv("AIRFLOW__DATABASE__SQL_ALCHEMY_CONN", f"sqlite:///{database}")
        _reconnect()
        yield on
    _reconnect()


@pytest.fixture
def site(open_site, folder):
    return open_site(folder)


@pytest.fixture
def s3_site(open_site, s3):
    """The files of the task ``nested`` have lost their row."""
    site = open_site(s3)
    site.delete_rows("nested")
    return site
