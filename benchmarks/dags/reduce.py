"""``reduce(mapped)`` on a slow store. The benchmark gives ``seed``'s XComs to ``shard``, whose pool does not exist."""

import os
from concurrent.futures import ThreadPoolExecutor

from airflow.sdk import DAG, task
from benchmarks import data

from support.stack_dags import configure

SHARDS = int(os.environ["BENCHMARK_SHARDS"])
configure(path=os.environ["BENCHMARK_SLOW_PATH"], threshold=0)

with DAG("reduce"):

    @task
    def seed(ti=None):
        page = list(data.nested_records(100))
        ti.xcom_push("shard 0", page)
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda n: ti.xcom_push(f"shard {n}", page), range(1, SHARDS)))

    @task(pool="none")
    def shard(n):
        pass

    @task
    def reduce(pages):
        assert sum(len(page) for page in pages) == 100 * SHARDS

    reduce(seed() >> shard.expand(n=list(range(SHARDS))))
