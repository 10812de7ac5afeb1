import pytest

from production.awkward import VALUES
from support.backend import is_reference

pytestmark = pytest.mark.production


@pytest.fixture(scope="module")
def run(stack):
    return stack.run("small_values")


@pytest.mark.parametrize("key", VALUES)
def test_value_comes_back_exact_from_postgres(stack, run, outcomes, key):
    assert outcomes["small values"][key] == repr(VALUES[key])
    assert not is_reference(stack.xcom("small_values", run, "push", key))


def test_table_is_the_same_on_both_sides_of_the_threshold(stack, run, outcomes):
    assert [is_reference(stack.xcom("small_values", run, "push", key)) for key in ("small", "large")] == [False, True]
    assert outcomes["small table"] == outcomes["large table"]
    assert outcomes["small table"][0] == ["total", "id", "customer", "b"]
