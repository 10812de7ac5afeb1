import json

import pytest

from support.backend import facts, pull

pytestmark = pytest.mark.stack


@pytest.fixture(scope="module")
def run(stack):
    return stack.run("rows")


def read(stack, run, key, **params):
    response = stack.api("GET", f"/api/v2/dags/rows/dagRuns/{run}/taskInstances/push/xcomEntries/{key}", params=params)
    assert response.status_code == 200, response.text
    return response.json()["value"]


def test_ordinary_value_reads_as_itself(stack, run):
    assert read(stack, run, "ordinary", stringify=False) == {"status": "done", "score": 0.9452706955539223, "n": 1}


@pytest.mark.parametrize("stringify", [False, True])
def test_reference_shows_the_path_and_no_cell(stack, run, s3_server, keys_of, stringify):
    (key,) = keys_of("rows", run)
    s3_server.reset()
    shown = json.dumps(read(stack, run, "large", stringify=stringify))
    assert key in shown
    assert "a cell" not in shown
    assert s3_server.requests == []


def test_reference_read_over_rest_leads_to_the_value(stack, run):
    row = read(stack, run, "large", stringify=False)
    assert (facts(row)["rows"], facts(row)["format"]) == (1000, "json")
    assert pull(row) == [{"text": "a cell"}] * 1000


def test_wrapped_value_is_exact_and_readable(stack, run):
    assert pull(read(stack, run, "wrapped", stringify=False)) == {"text": "a\0b", "big": 2**70}
    assert str(2**70) in str(read(stack, run, "wrapped", stringify=True))
