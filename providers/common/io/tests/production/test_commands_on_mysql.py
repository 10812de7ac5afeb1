import json
import shutil
from pathlib import Path

import pytest

from support.dag_runs import TESTS, Home, xcom_env
from support.processes import free_port
from support.servers import MySQL

pytestmark = pytest.mark.production

THRESHOLD = "AIRFLOW__COMMON_IO__XCOM_OBJECTSTORAGE_THRESHOLD"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    path, data = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("mysql")
    server = MySQL(data, path / "mysql.log", free_port())
    server.start()
    try:
        server.wait_until(server.is_ready)
        env = {"AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": server.url, "AIRFLOW__XCOM_FILES__DEPLOYMENT": "prod"}
        home = Home(path, xcom_env(path) | env)
        assert (migrated := home.airflow("db", "migrate")).returncode == 0, migrated.stderr
        yield home.run(TESTS / "cli/inventory.py")
    finally:
        server.kill()
        shutil.rmtree(data)


def answer(home, *arguments, status=0, **env):
    done = home.airflow("xcom-files", *arguments, "-o", "json", **env)
    assert done.returncode == status, done.stdout + done.stderr
    return json.loads(done.stdout)


def test_check_refuses_a_threshold_whose_values_could_not_be_pulled(home):
    checks = answer(home, "check", status=1, **{THRESHOLD: "1048576"})["checks"]
    (failed,) = [step for step in checks if step["status"] == "failed"]
    assert "xcom_objectstorage_threshold = 65536" in failed["detail"]
    assert {step["status"] for step in answer(home, "check", "--verify", **{THRESHOLD: "65536"})["checks"]} == {"ok"}


def test_show_and_clean(home):
    assert answer(home, "show", "inventory", "orders")["rows"] == 300
    before = set(home.files())
    (copy,) = answer(home, "clean", "--yes", "--older-than", "0s", "--list")
    assert before - set(home.files()) == {Path(copy["path"].removeprefix("file://"))}
    assert "-copy-" in copy["path"]
