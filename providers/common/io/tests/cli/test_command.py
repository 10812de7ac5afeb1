"""The commands as an operator starts them, each in a process of its own."""

import json
import subprocess
import sys

import pytest

from airflow.providers.common.io_xcom.compat import AIRFLOW_VERSION
from support.dag_runs import STOCK_BACKEND

AS_MODULE = ("airflow.providers.common.io_xcom.cli",)
AS_INSTALLED = ("airflow", "xcom-files") if AIRFLOW_VERSION >= (3, 2) else AS_MODULE


def python(*arguments, **keywords):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=300, **keywords)


def test_connection_in_the_database_opens_the_store_and_output_is_pure_json(s3_site, monkeypatch):
    connection = json.loads(s3_site.store.server.connection())
    s3_site.sql(
        "INSERT INTO connection (conn_id, conn_type, login, password, extra, is_encrypted, is_extra_encrypted)"
        " VALUES ('store', 'aws', ?, ?, ?, 0, 0)",
        *(connection["login"], connection["password"], json.dumps(connection["extra"])),
    )
    monkeypatch.delenv("AIRFLOW_CONN_STORE")
    done = python("-m", *AS_INSTALLED, "check", "--verify", "-o", "json")
    assert done.returncode == 0, done.stdout + done.stderr
    assert {step["status"] for step in json.loads(done.stdout)["checks"]} == {"ok"}


def test_other_backend_fails_the_check(site, monkeypatch):
    monkeypatch.setenv("AIRFLOW__CORE__XCOM_BACKEND", STOCK_BACKEND)
    done = python("-m", *AS_MODULE, "check")
    assert done.returncode == 1
    assert f"The XCom backend is {STOCK_BACKEND}. Set [core] xcom_backend" in done.stdout


def test_after_db_clean_the_archive_keeps_files_until_it_is_ignored(site):
    cleaned = python("-m", "airflow", "db", "clean", "--clean-before-timestamp", "2100-01-01", "--yes")
    assert (cleaned.returncode, site.sql(f"SELECT * FROM {site.table}")) == (0, [])
    archived = set(site.files()) - set(site.files("-copy-"))
    done = python("-m", *AS_INSTALLED, "clean", input="y\n")
    assert (done.returncode, set(site.files())) == (0, archived)
    assert "airflow db drop-archived" in done.stdout
    assert (site("clean", "--yes", "--ignore-archives").status, site.files()) == (0, [])


@pytest.mark.skipif(AIRFLOW_VERSION < (3, 2), reason="This Airflow takes no commands from providers")
def test_other_commands_import_only_the_definition():
    script = "import sys, airflow.cli.cli_parser; print(*(m for m in sys.modules if 'io_xcom.cli.' in m))"
    loaded = python("-c", script).stdout.splitlines()[-1].split()
    assert {name.rpartition(".")[2] for name in loaded} == {"arguments", "definition"}
