"""Airflow 3.0 has no tab. It has the routes, and its REST API calls the backend for ``deserialize=true``."""

import pytest

from airflow.providers.common.io_xcom import Client
from airflow.providers.common.io_xcom.compat import API_SERVER_PULLS
from support.dag_runs import TESTS, Home, xcom_env
from support.processes import is_listening, wait_for
from support.stack import PASSWORDS, Stack

pytestmark = pytest.mark.skipif(not API_SERVER_PULLS, reason="Later releases do not call the backend")


class OnlyApiServer(Stack):
    def _start_component(self, name, *arguments, **env):
        return super()._start_component(name, *arguments, **env) if name == "api-server" else None

    def _is_healthy(self):
        return is_listening(self._port)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home = tmp_path_factory.mktemp("rest")
    env = xcom_env(home, threshold=0) | {"AIRFLOW__API__ENABLE_XCOM_DESERIALIZE_SUPPORT": "True"}
    with OnlyApiServer(home, TESTS / "ui/dags_of_rest", env) as running:
        done = running.cli("dags", "test", "rows")
        assert done.returncode == 0, done.stdout + done.stderr
        yield running


def deserialized(server, key):
    ((run_id,),) = Home(server.home, {}).query("SELECT run_id FROM dag_run")
    path = f"/api/v2/dags/rows/dagRuns/{run_id}/taskInstances/write/xcomEntries/{key}"
    return server.api("GET", path, params={"deserialize": True})


def test_rest_gives_an_xcoms_own_value(server):
    assert deserialized(server, "own").json()["value"] == {"rows": [{"total": 1.5}]}


@pytest.mark.parametrize("key", ["elsewhere", "link"])
def test_rest_opens_no_other_file(server, key):
    response = deserialized(server, key)
    assert (response.is_success, "confidential" in response.text) == (False, False)
    log = server.home / "services/api-server.log"
    wait_for(lambda: f"RefusedError: XCom '{key}'" in log.read_text(), "the reason to be logged", 30)


def test_the_client_reads(server):
    with Client(server.url, username="viewer", password=PASSWORDS["viewer"]) as client:
        assert client.value("rows", "write", key="own") == {"rows": [{"total": 1.5}]}
        assert [each.key for each in client.list("rows")] == ["elsewhere", "link", "own"]
