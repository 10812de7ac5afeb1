import pytest

from support.backend import pull
from support.processes import wait_for

pytestmark = pytest.mark.stack


def test_incremental_dag_reads_the_latest_run_that_has_the_xcom(stack, outcomes):
    def run(day, pages):
        return stack.run("incremental", logical_date=day and f"2026-01-0{day}T00:00:00Z", conf={"pages": pages})

    first, undated, quiet, last = run(1, [1, 2]), run(None, []), run(3, []), run(4, [4])
    totals = [pull(stack.xcom("incremental", run_id, "totals")) for run_id in (first, undated, quiet, last)]
    assert totals == [[(1,), (2,)]] * 3 + [[(1,), (2,), (4,)]]
    assert outcomes[f"{first} pages"] == outcomes[f"{quiet} pages"] == [(1, 0), (2, 1)]
    assert (outcomes[f"{last} pages"], outcomes[f"{last} second page"]) == ([(4, 0)], [(2,)])
    assert "needs a logical date" in outcomes[f"{undated} pages"]
    assert outcomes[f"{last} other dag"] == []


def test_dag_reads_the_output_of_the_run_that_emitted_its_asset_event(stack):
    stack.run("orders_producer", conf={"total": 1.5})

    def runs():
        return stack.api("GET", "/api/v2/dags/orders_consumer/dagRuns").json()["dag_runs"]

    wait_for(runs, "the Asset event to start a run", 120)
    (run_id,) = [run["dag_run_id"] for run in runs()]
    assert stack.wait("orders_consumer", run_id) == "success"
    assert pull(stack.xcom("orders_consumer", run_id, "total")) == [(1.5,)]
