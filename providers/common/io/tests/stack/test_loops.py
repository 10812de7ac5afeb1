import pytest

from airflow.providers.common.io_xcom.compat import AIRFLOW_VERSION
from stack.journal import Journal

pytestmark = [pytest.mark.stack, pytest.mark.skipif(AIRFLOW_VERSION < (3, 4), reason="Loops need Airflow 3.4")]


@pytest.fixture(scope="module")
def seen(stack, outcomes):
    stack.run("loops", timeout=400)
    return outcomes


@pytest.mark.parametrize(("iteration", "mapped"), [(1, [11]), (2, [21, 22]), (3, [31])])
def test_iteration_finds_its_own_files(seen, iteration, mapped):
    assert seen[f"iteration {iteration}"] == {
        "xcom_path": iteration,
        "as_path": iteration,
        "xcom_paths": mapped,
        "as_path mapped": mapped,
        "xcom_table": mapped,
    }


@pytest.mark.parametrize("door", ["xcom_paths", "xcom_table", "as_path", "get_paths"])
def test_task_outside_gets_all_iterations_in_order(seen, door):
    assert seen[f"{door} single"] == [1, 2, 3]
    assert seen[f"{door} mapped"] == [11, 21, 22, 31]


@pytest.mark.parametrize("name", ["xcom_path single", "xcom_path mapped", "one index"])
def test_one_path_for_a_whole_loop_is_refused(seen, name):
    assert seen[name].startswith("ValueError: Task 'body.")
    assert "is in a loop" in seen[name]
    assert "map_index" not in seen[name]


def test_iteration_without_the_xcom_is_not_dropped_silently(seen):
    assert seen["gap"].startswith("LookupError: Task 'body.single' has no XCom 'sometimes' in 1 of its 3")
    assert seen["gap skipped"] == [1, 3]


def test_resumable_keeps_iterations_apart(stack, outcomes):
    stack.run("looped_extracts", timeout=300)
    assert outcomes["abandoned"] == "ConnectionError: the API went away"
    assert outcomes["looped rows"] == [0, 20, 21, 22, 30, 31, 32]
    fetched = Journal("loop", stack.home / "outcomes").events()
    assert fetched == [(1, 0), (1, 1), (2, 0), (2, 1), (2, 2), (3, 0), (3, 1), (3, 2)]
