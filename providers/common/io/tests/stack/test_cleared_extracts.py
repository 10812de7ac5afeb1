import itertools

import pytest

from airflow.providers.common.io_xcom.compat import AIRFLOW_VERSION
from support.backend import pull

pytestmark = [pytest.mark.stack, pytest.mark.skipif(AIRFLOW_VERSION < (3, 3), reason="resumable needs Airflow 3.3")]

DAG = "cleared"
TASKS = ["finished", "unfinished"]
# The command line picks runs by date.
_dates = (f"2020-01-{day:02}T00:00:00+00:00" for day in itertools.count(1))


def tasks_by_rest(stack, run, _date):
    body = {"dry_run": False, "only_failed": False, "dag_run_id": run, "task_ids": TASKS}
    stack.api("POST", f"/api/v2/dags/{DAG}/clearTaskInstances", json=body).raise_for_status()


def run_by_rest(stack, run, _date):
    stack.api("POST", f"/api/v2/dags/{DAG}/dagRuns/{run}/clear", json={"dry_run": False}).raise_for_status()


def tasks_by_cli(stack, _run, date):
    done = stack.cli("tasks", "clear", DAG, "--task-regex", "finished", "-s", date, "-e", date, "--yes")
    assert done.returncode == 0, done.stderr


def run_by_cli(stack, run, _date):
    done = stack.cli("dags", "clear", DAG, "--run-id", run, "--yes")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("clear", [tasks_by_rest, run_by_rest, tasks_by_cli, run_by_cli])
def test_clearing_fetches_afresh(stack, keys_of, clear):
    date = next(_dates)
    run = stack.trigger(DAG, logical_date=date)
    stack.wait(DAG, run)
    assert stack.task_states(DAG, run) == {"finished": "success", "unfinished": "failed"}
    assert sum(key.endswith(".page") for key in keys_of(DAG, run)) == 2

    clear(stack, run, date)

    assert stack.wait(DAG, run) == "success"
    for task in TASKS:
        assert list(pull(stack.xcom(DAG, run, task))) == [{"page": page, "try": 2} for page in range(3)]
    # Airflow itself discards the checkpoint on this kind of clear, which leaves the old pages to `clean`.
    if clear is not tasks_by_rest:
        assert [key for key in keys_of(DAG, run) if key.endswith(".page")] == []
