"""A list that is a gigabyte as JSON."""

import time

from airflow.sdk import DAG, task

from support.outcomes import record

with DAG("gigabyte"):

    @task
    def push(ti=None):
        text = "x" * 500
        rows = [{"n": n, "text": text} for n in range(2_100_000)]
        start = time.time()
        ti.xcom_push("rows", rows)
        record("gigabyte push", [start, time.time()])

    @task
    def pull(ti=None):
        rows = ti.xcom_pull(task_ids="push", key="rows")
        return [len(rows), all(row["n"] == n for n, row in enumerate(rows))]

    push() >> pull()
