"""A stream that stalls after its first part is uploaded."""

import time
from datetime import timedelta

from airflow.sdk import DAG, task

from airflow.providers.common.io_xcom import store_as


def stalling_rows():
    yield from ({"text": "x" * 1000} for _ in range(30_000))
    time.sleep(600)


with DAG("too_slow"):

    @task(execution_timeout=timedelta(seconds=15))
    def extract():
        return store_as(stalling_rows(), "jsonl")

    extract()
