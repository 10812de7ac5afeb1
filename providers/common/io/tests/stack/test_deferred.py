import pytest

from support.backend import is_reference, pull

pytestmark = pytest.mark.stack


@pytest.fixture(scope="module")
def run(stack):
    return stack.run("deferred")


def test_value_pushed_before_deferring_is_there_on_resuming(stack, run):
    assert is_reference(stack.xcom("deferred", run, "job", "job"))
    assert pull(stack.xcom("deferred", run, "job")) == {"job": 42, "year": 2020}


def test_extra_link_is_a_url_and_not_a_reference(stack, run):
    links = stack.api("GET", f"/api/v2/dags/deferred/dagRuns/{run}/taskInstances/job/links").json()
    assert links["extra_links"] == {"Job": "https://jobs.example/42"}
