import pytest

pytestmark = pytest.mark.stack


def test_execution_timeout_stops_store_as_and_leaves_nothing(stack, s3_server, bucket, keys_of):
    run = stack.trigger("too_slow")
    assert stack.wait("too_slow", run) == "failed"
    assert "AirflowTaskTimeout" in stack.logs("too_slow", run, "extract")
    assert any(run in request.path and "partNumber=1" in request.path for request in s3_server.requests)
    assert keys_of("too_slow", run) == []
    assert s3_server.client.list_multipart_uploads(Bucket=bucket, Prefix="xcom/too_slow/").get("Uploads", []) == []
