import pytest

from airflow.providers.common.io_xcom.compat import AIRFLOW_VERSION
from stack import kills
from stack.journal import Journal
from support.backend import facts, pull

pytestmark = [pytest.mark.stack, pytest.mark.skipif(AIRFLOW_VERSION < (3, 3), reason="resumable needs Airflow 3.3")]

FORMATS = ["jsonl", "parquet"]


@pytest.fixture(scope="module")
def run(stack, s3_server):
    s3_server.refuse = kills.in_the_store(stack.home / "outcomes")
    try:
        return stack.run("killed", timeout=900)
    finally:
        s3_server.reset()


def events(stack, task_id):
    return Journal(f"kills {task_id}", stack.home / "outcomes").events()


def test_thirty_tries_were_killed_as_planned(stack, run):
    killed = [event[1:] for name in FORMATS for event in events(stack, name) if event[0] == "killed"]
    assert killed == [kill[:2] for name in FORMATS for kill in kills.plan(name)]
    assert len(killed) == 30


@pytest.mark.parametrize("name", FORMATS)
def test_no_row_is_lost_or_doubled(stack, run, name):
    row = stack.xcom("killed", run, name)
    assert facts(row)["format"] == name
    assert list(pull(row)) == [{"id": n, "text": kills.PADDING} for n in range(kills.PAGES * kills.ROWS_PER_PAGE)]


@pytest.mark.parametrize("name", FORMATS)
def test_no_stored_page_is_fetched_again(stack, run, name):
    history = events(stack, name)
    for page in range(1, kills.PAGES + 1):
        assert ("fetched", page) not in history[history.index(("stored", page)) :]


@pytest.mark.parametrize("name", FORMATS)
def test_pages_are_removed(run, keys_of, name):
    assert [key for key in keys_of("killed", run) if f"/{name}/" in key and key.endswith(".page")] == []


def test_kill_between_the_end_of_an_extract_and_its_push_starts_it_again(stack, run):
    assert [event[1] for event in events(stack, "finished") if event[0] == "fetched"] == [1, 2, 3] * 2
    assert [row["id"] for row in pull(stack.xcom("killed", run, "finished"))] == list(range(3 * kills.ROWS_PER_PAGE))
