import pytest

from airflow.providers.common.io_xcom.compat import AIRFLOW_VERSION
from support.backend import facts, pull

pytestmark = [pytest.mark.stack, pytest.mark.skipif(AIRFLOW_VERSION < (3, 3), reason="Async XCom needs Airflow 3.3")]

ROWS = [{"n": 0}, {"n": 1}, {"n": 2}]


@pytest.fixture(scope="module")
def run(stack):
    return stack.run("asynchronous")


def test_async_task_pulls_and_gets_the_path(run, outcomes):
    assert outcomes["async task"] == {"path": ROWS, "pull": ROWS, "ti": ROWS, "absent": None}


def test_trigger_pulls_and_gets_the_path(run, outcomes):
    assert outcomes["trigger"] == {"path": ROWS, "pull": ROWS, "absent": None, "own": "[(1, 'from the trigger')]"}


@pytest.mark.parametrize("place", ["task", "trigger"])
def test_async_push_goes_to_s3(stack, run, place):
    row = stack.xcom("asynchronous", run, f"in_{place}", "pushed")
    assert facts(row)["path"].startswith("s3://")
    assert pull(row) == [(1, f"from the {place}")]
