import pytest

pytestmark = pytest.mark.production

DAG = "interrupted"


@pytest.fixture
def run(stack, gate):
    """A run whose push has uploaded its first part."""
    run_id = stack.trigger(DAG)
    gate(f"{run_id} mid-upload").wait_for_task()
    uploads = stack.client.list_multipart_uploads(Bucket=stack.bucket)["Uploads"]
    assert any(run_id in upload["Key"] for upload in uploads)
    return run_id


def assert_retry_ends_right(stack, run, gate, pulled, keys_of):
    assert (
        stack.api("GET", f"/api/v2/dags/{DAG}/dagRuns/{run}/taskInstances/push/xcomEntries").json()["xcom_entries"]
        == []
    )
    assert [key for key in keys_of(DAG, run) if "/push/" in key] == []
    gate(f"{run} retry").open()
    assert stack.wait(DAG, run) == "success"
    assert pulled(DAG, run, "check") == {"earlier": True, "pushed": True}


def test_store_stopped_mid_upload_fails_the_try_clearly(stack, run, gate, pulled, keys_of):
    stack.stop_store()
    try:
        gate(f"{run} mid-upload").open()
        gate(f"{run} retry").wait_for_task()
    finally:
        stack.start_store()
    assert "XComFileError: XCom 'return_value' of task 'push'" in (log := stack.logs(DAG, run, "push"))
    assert "could not be written to s3://" in log
    assert_retry_ends_right(stack, run, gate, pulled, keys_of)


def test_worker_killed_mid_push_leaves_no_row_and_no_file(stack, run, gate, pulled, keys_of):
    worker = stack.worker_of(DAG, run, "push")
    stack.kill_worker(worker)
    try:
        gate(f"{run} retry").wait_for_task()
        assert stack.worker_of(DAG, run, "push") != worker
    finally:
        stack.start_worker(worker)
    assert_retry_ends_right(stack, run, gate, pulled, keys_of)
