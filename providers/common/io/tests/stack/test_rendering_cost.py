import pytest

pytestmark = pytest.mark.stack


def test_table_over_a_mapped_task_takes_two_lookups_and_one_request_a_file(stack, outcomes, s3_server, keys_of):
    run = stack.run("fan_in")
    seen, keys = outcomes["fan in"], keys_of("fan_in", run)
    assert [key in seen["table"] for key in keys] == [True] * 3
    assert [name for name in seen["sent"] if name != "MaskSecret"] == ["GetXComSequenceSlice", "GetTaskStates"]
    assert [request.method for request in s3_server.requests if run in request.path] == ["PUT"] * 3 + ["HEAD"] * 3
