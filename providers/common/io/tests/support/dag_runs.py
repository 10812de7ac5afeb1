"""Runs the Dags of ``tests/dags`` with ``airflow dags test``, each with a database of its own."""

import itertools
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from support.outcomes import Outcomes

TESTS = Path(__file__).parents[1]
DAGS = TESTS / "dags"
EXAMPLES = TESTS.parent / "src/airflow/providers/common/io_xcom/example_dags"
OUR_BACKEND = "airflow.providers.common.io_xcom.backend.XComObjectStorageBackend"
STOCK_BACKEND = "airflow.providers.common.io.xcom.backend.XComObjectStorageBackend"


def xcom_env(home, *, path=None, threshold=1000, backend=OUR_BACKEND):
    """Return the settings that the test Dags need, under ``dags test`` or on a stack."""
    return {
        "AIRFLOW__COMMON_IO__XCOM_OBJECTSTORAGE_PATH": path or f"file://{home}/xcom",
        "AIRFLOW__COMMON_IO__XCOM_OBJECTSTORAGE_THRESHOLD": str(threshold),
        "AIRFLOW__CORE__XCOM_BACKEND": backend,
        "AIRFLOW_CONN_DUCKDB_DEFAULT": '{"conn_type": "duckdb_xcom"}',
        "OUTCOMES": f"{home}/outcomes",
        "PYTHONPATH": str(TESTS),
    }


class Home:
    """One AIRFLOW_HOME."""

    def __init__(self, path, env):
        self.path = path
        self.env = os.environ | {"AIRFLOW_HOME": str(path), "AIRFLOW__CORE__DAGS_FOLDER": str(path / "dags")} | env
        self.outcomes = Outcomes(path / "outcomes")
        self.output = ""

    def airflow(self, *arguments, **env):
        command = [sys.executable, "-m", "airflow", *map(str, arguments)]
        return subprocess.run(command, env=self.env | env, capture_output=True, text=True, timeout=600)

    def run(self, dag_file, *arguments, succeeds=True, **env):
        """Run the Dag that is named after its file."""
        dag_file = DAGS / f"{dag_file}.py" if isinstance(dag_file, str) else dag_file
        (self.path / "dags").mkdir(exist_ok=True)
        for file in (dag_file, *dag_file.parent.glob("*.sql")):
            shutil.copy(file, self.path / "dags")
        done = self.airflow("dags", "test", dag_file.stem, *arguments, **env)
        self.output = done.stdout + done.stderr
        assert (done.returncode == 0) == succeeds, self.output[-8000:]
        return self

    def query(self, sql):
        with closing(sqlite3.connect(self.path / "airflow.db")) as database:
            return database.execute(sql).fetchall()

    def xcom(self, task_id, key="return_value"):
        """Return a row as the database holds it."""
        tables = {name for (name,) in self.query("SELECT name FROM sqlite_master")}
        rows = "xcom_v2 JOIN task_instance ti ON ti.id = task_instance_id" if "xcom_v2" in tables else "xcom"
        ((value,),) = self.query(f"SELECT value FROM {rows} WHERE task_id = '{task_id}' AND key = '{key}'")
        return json.loads(value) if isinstance(value, str) else value

    def files(self):
        return sorted(path for path in (self.path / "xcom").rglob("*") if path.is_file())


class DagRuns:
    def __init__(self, root):
        self._root, self._numbers = root, itertools.count()
        self._empty = Home(root / "empty", {})
        migrated = self._empty.airflow("db", "migrate")
        assert migrated.returncode == 0, migrated.stderr

    def home(self, env=None, **settings):
        path = self._root / f"home-{next(self._numbers)}"
        path.mkdir()
        with closing(sqlite3.connect(self._empty.path / "airflow.db")) as empty:
            empty.execute("VACUUM INTO ?", [str(path / "airflow.db")])
        return Home(path, xcom_env(path, **settings) | (env or {}))
