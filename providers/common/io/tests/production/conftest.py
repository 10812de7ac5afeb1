"""One production stack for the whole suite, at threshold 1000."""

from pathlib import Path

import pytest

from support.backend import pull
from support.example_stack import example_stack
from support.outcomes import Outcomes
from support.stack_dags import TESTS, Gate


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    dags = [*Path(__file__).with_name("dags").glob("*.py"), TESTS / "stack/dags/signed_url.py"]
    with example_stack(tmp_path_factory.mktemp("production"), *dags) as running:
        yield running


@pytest.fixture(scope="session")
def outcomes(stack):
    return Outcomes(stack.home / "outcomes")


@pytest.fixture
def pulled(stack, monkeypatch):
    """Pull, in the test's own process, what a task pushed."""
    for name in ("AIRFLOW_CONN_XCOM_STORE", "AIRFLOW_CONN_XCOM_STORE_PROXIED"):
        monkeypatch.setenv(name, stack.env[name])
    return lambda *which, **more: pull(stack.xcom(*which, **more))


@pytest.fixture
def gate(stack):
    """Return a gate by name. All are opened after the test, so that no task is left holding a worker."""
    gates = []

    def named(name):
        gates.append(Gate(name, stack.home / "outcomes"))
        return gates[-1]

    yield named
    for each in gates:
        each.open()


@pytest.fixture(scope="session")
def keys_of(stack):
    """List the files of one run."""

    def keys(dag_id, run_id):
        listing = stack.client.list_objects_v2(Bucket=stack.bucket, Prefix=f"xcom/{dag_id}/{run_id}/")
        return [entry["Key"] for entry in listing.get("Contents", [])]

    return keys
