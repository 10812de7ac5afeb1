"""Tasks that stand still while they need files that no row refers to, after one that leaves waste."""

import contextlib
from datetime import timedelta

from airflow.sdk import DAG, task

from airflow.providers.common.io_xcom import resumable, store_as
from support.stack_dags import Gate

ROWS = [{"n": n} for n in range(1000)]


def pages(ti):
    def fetch(cursor):
        page = cursor or 0
        if page == 3 and ti.try_number == 1:
            raise ConnectionError("the API went away")
        return [{"page": page, "try": ti.try_number}], page + 1 if page < 4 else None

    return fetch


with DAG("busy"):

    @task
    def wasteful(ti=None):
        store_as(ROWS, "json")
        with contextlib.suppress(ConnectionError):
            resumable(pages(ti))
        return ROWS

    @task(retries=1, retry_delay=timedelta(0))
    def resuming(ti=None):
        if ti.try_number == 2:
            Gate("resuming").pass_through()
        return resumable(pages(ti))

    @task
    def holding():
        stored = store_as(ROWS, "jsonl")
        Gate("holding").pass_through()
        return stored

    @task
    def uploading():
        def rows():
            yield from ({"n": n, "text": "x" * 1000} for n in range(20_000))
            Gate("uploading").pass_through()

        return rows()

    wasteful() >> [resuming(), holding(), uploading()]
