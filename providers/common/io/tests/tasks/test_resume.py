import pytest

from airflow.providers.common.io_xcom import resumable
from airflow.providers.common.io_xcom.compat import AIRFLOW_VERSION

HAS_STATE_STORE = AIRFLOW_VERSION >= (3, 3)


@pytest.fixture(scope="module")
def run(dag_runs):
    if not HAS_STATE_STORE:
        pytest.skip("This Airflow has no task state store")
    return dag_runs.home().run("extracts")


def test_every_row_appears_once_with_columns_from_all_pages(run):
    assert run.outcomes["pages"] == [[0, 2, 3, 4, 5]] * 5
    assert run.outcomes["late"] == [1.5, 1.5]


@pytest.mark.parametrize("name", ["plain", "mapped 2", "mapped 3", "second"])
def test_retry_fetches_no_finished_page_again(run, name):
    assert run.outcomes[f"fetched {name}"] == (0, 1, 2, 3, 4, 5)


def test_missing_and_damaged_pages_are_fetched_again(run):
    assert run.outcomes["fetched damaged"] == (0, 1, 2, 3, 4, 0, 3, 5)


def test_finished_extract_is_not_reused(run):
    assert run.outcomes["fetched first"] == (0, 1, 2, 3, 4, 5) * 2


def test_pages_and_checkpoints_are_removed(run):
    assert [path.name for path in run.files() if path.suffix == ".page"] == []
    assert run.query("SELECT * FROM task_state_store WHERE task_id != 'misused'") == []


def test_progress_is_logged(run):
    assert "Resuming at page 5: 4 pages (4 from earlier tries), 3 rows" in run.output
    assert "Extract finished: 6 pages" in run.output


def test_misuse_is_an_error_and_not_a_loop(run):
    assert run.outcomes["stuck"].startswith("ValueError: The cursor does not advance")
    assert run.outcomes["cycle"].startswith("ValueError: The cursor does not advance")
    assert "must return (rows, next_cursor)" in run.outcomes["no pair"]
    assert (
        "given to resumable in task 'misused' cannot be stored: in page 1, value['rows'][0]" in run.outcomes["odd row"]
    )


@pytest.mark.skipif(HAS_STATE_STORE, reason="This Airflow has the task state store")
def test_older_airflow_is_told_which_version_it_needs():
    with pytest.raises(RuntimeError, match="needs Airflow 3.3"):
        resumable(lambda cursor: ([], None))
