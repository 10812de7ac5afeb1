"""Tasks as anyone writes them, with nothing of ours, one at a time."""

import os

from airflow.sdk import DAG, task
from airflow.sdk.execution_time.xcom import XCom
from benchmarks import data, unseen


def size(name):
    return int(os.environ[f"BENCHMARK_{name}"])


with DAG("whole_tasks", max_active_tasks=1):

    @task
    def empty(_):
        pass

    @task
    def produce_records():
        return list(data.nested_records(size("RECORDS")))

    @task
    def build_records():
        list(data.nested_records(size("RECORDS")))

    @task
    def produce_frame():
        return unseen.trips(size("FRAME_ROWS"))

    @task
    def produce_bytes():
        return os.urandom(size("BYTES"))

    @task
    def consume(value):
        return len(value)

    # The first task after the API server starts pays for its warm-up.
    warm = empty.expand(_=[1, 2])
    consume.override(task_id="consume_records")(warm >> produce_records())
    consume.override(task_id="consume_frame")(warm >> produce_frame())
    warm >> build_records()
    if hasattr(XCom, "get_path"):
        warm >> produce_bytes()
