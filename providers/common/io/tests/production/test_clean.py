import pytest

from support.processes import wait_for

pytestmark = pytest.mark.production

DAG = "busy"
ROWS = [{"n": n} for n in range(1000)]


def clean(stack):
    done = stack.cli("xcom-files", "clean", "--yes", "--older-than", "0s")
    assert done.returncode == 0, done.stdout + done.stderr


def test_clean_takes_the_waste_and_nothing_that_a_running_dag_needs(stack, gate, pulled, keys_of):
    def has_ended_after_a_clean():
        clean(stack)
        return not {"running", "queued"} & set(stack.task_states(DAG, run).values())

    gates = [gate(name) for name in ("resuming", "holding", "uploading")]
    run = stack.trigger(DAG)
    for each in gates:
        each.wait_for_task()
    # A value, a file that was never pushed, and three pages.
    assert sum("/wasteful/" in key for key in keys_of(DAG, run)) == 5

    clean(stack)
    for each in gates:
        each.open()
    wait_for(has_ended_after_a_clean, "the tasks to end", timeout=300)
    assert stack.wait(DAG, run) == "success"
    clean(stack)

    assert pulled(DAG, run, "wasteful") == pulled(DAG, run, "holding") == ROWS
    assert [row["n"] for row in pulled(DAG, run, "uploading")] == list(range(20_000))
    assert [(row["page"], row["try"]) for row in pulled(DAG, run, "resuming")] == list(enumerate([1, 1, 1, 2, 2]))
    assert sorted(key.split("/")[3] for key in keys_of(DAG, run)) == ["holding", "resuming", "uploading", "wasteful"]
