import pytest

from support.backend import pull

pytestmark = pytest.mark.stack

DAG = "under_policy"


@pytest.fixture(scope="module")
def run(stack):
    return stack.run(DAG, timeout=400)


def test_yielded_rows_are_mapped_gathered_and_kept_across_a_deferral(run, outcomes):
    assert outcomes["resumed"] == [0, 10, 20]


def test_virtualenv_without_airflow_gets_lists(stack, run):
    assert pull(stack.xcom(DAG, run, "isolated")) == ["list", 3, [0, 10, 20]]


def test_log_and_rendered_fields_show_the_summary_and_no_cell_is_anywhere(stack, run):
    assert "Returned value was: <json, 3 rows" in stack.logs(DAG, run, "gather")
    assert stack.rendered_fields(DAG, run, "deferring")["op_args"][0].startswith("<json, 3 rows")
    files = [*stack.home.rglob("*.log"), *stack.home.glob("airflow.db*")]
    assert [
        file.name for file in files if b"'cell': 'SECRET'" in (data := file.read_bytes()) or b'"SECRET"' in data
    ] == []
