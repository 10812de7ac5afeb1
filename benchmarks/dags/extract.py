"""A paged extract, with and without ``resumable``."""

import json
import time

from airflow.sdk import DAG, task
from benchmarks import data
from benchmarks.measure import once

from airflow.providers.common.io_xcom import resumable, store_as
from support.outcomes import record

with DAG("extract"):

    @task
    def extract(dag_run=None, task_state_store=None):
        pages, seconds, rows = dag_run.conf["pages"], dag_run.conf["seconds"], list(data.nested_records(100))
        state_set, largest = task_state_store.set, [0]

        def measured_set(key, value):
            largest[0] = max(largest[0], len(json.dumps(value)))
            state_set(key, value)

        def fetch(cursor):
            time.sleep(seconds)
            following = (cursor or 0) + 1
            return rows, following if following < pages else None

        task_state_store.set = measured_set
        store_as(iter(rows), "jsonl")
        resumed, _ = once(lambda: resumable(fetch))
        plain, _ = once(lambda: store_as((row for page in range(pages) for row in fetch(page)[0]), "jsonl"))
        record("extract", [plain.wall, resumed.wall, plain.megabytes, resumed.megabytes, largest[0]])

    extract()
