"""Small values on each metadata database: exact, and stored as Airflow stores them wherever the database keeps them."""

import signal
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from production.awkward import FLOATS, READABLE, VALUES
from support.dag_runs import Home, xcom_env
from support.processes import LOOPBACK, free_port
from support.servers import MySQL, Postgres

pytestmark = pytest.mark.production


def started(name, folder, cleanup):
    """Return the database's URL."""
    if name == "sqlite":
        return f"sqlite:///{folder}/airflow.db"
    # PostgreSQL may run as another user, who cannot enter pytest's temporary folders.
    data, port = Path(cleanup.enter_context(tempfile.TemporaryDirectory())), free_port()
    server = (MySQL if name == "mysql" else Postgres)(data, folder / "server.log", port)
    cleanup.callback(server.stop, signal.SIGQUIT)
    server.start()
    server.wait_until(server.is_ready)
    return server.url if name == "mysql" else f"postgresql+psycopg2://airflow@{LOOPBACK}:{port}/postgres"


@pytest.fixture(scope="module", params=["sqlite", "postgres", "mysql"])
def seen(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    with ExitStack() as cleanup:
        database = {"AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": started(request.param, folder, cleanup)}
        home = Home(folder, xcom_env(folder, threshold=65536) | database)
        assert home.airflow("db", "migrate").returncode == 0
        home.run(Path(__file__).parent / "on_each_database.py")
    return home.outcomes["seen"] | {"database": request.param}


def test_every_value_is_exact_after_two_hops(seen):
    assert seen["values"] == {key: repr(value) for key, value in (VALUES | READABLE | FLOATS).items()}


def test_value_that_the_database_keeps_is_stored_as_airflow_stores_it(seen):
    changed = {"sqlite": {"whole"}, "postgres": set(), "mysql": {"moved"}}[seen["database"]]
    assert READABLE.keys() - set(seen["as Airflow stores"]) == changed


def test_only_the_floats_that_mysql_moves_are_wrapped(seen):
    wrapped = FLOATS.keys() - set(seen["as Airflow stores"])
    assert 0 < len(wrapped) < len(FLOATS) / 3 if seen["database"] == "mysql" else not wrapped


def test_records_keep_their_order_and_stay_readable(seen):
    assert seen["inserted"] == [("a@example.org", "Ada")]
    note = set() if seen["database"] == "sqlite" else {"__key_order__"}
    assert set(seen["row"][0]) == {"email", "name"} | note
