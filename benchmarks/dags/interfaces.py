"""Each interface that a Dag uses, timed inside real tasks. Each task returns nothing but its timings."""

import os
import statistics
import time

from airflow.sdk import DAG, task
from airflow.sdk.execution_time.xcom import XCom
from benchmarks import data

from support.outcomes import record

RECORDS, FILES = int(os.environ["RECORDS"]), int(os.environ["FILES"])
IS_OURS = hasattr(XCom, "get_path")


def timed(name, action, rounds=5):
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    record(name, statistics.median(times))


with DAG("interfaces", max_active_tasks=1):

    @task
    def produce():
        return list(data.nested_records(RECORDS))

    @task
    def consume(records):
        return len(records)

    @task
    def push_and_pull(ti=None, macros=None):
        values = {"small": {"rows": 3}, "100 records": list(data.nested_records(100))}
        values["large"] = list(data.nested_records(RECORDS))
        for size, value in values.items():
            keys = (f"{size} {n}" for n in range(99))
            rounds = 3 if size == "large" else 31
            timed(f"xcom_push, {size}", lambda: ti.xcom_push(next(keys), value), rounds)  # noqa: B023
            timed(f"xcom_pull, {size}", lambda: ti.xcom_pull(ti.task_id, key=f"{size} 0"), rounds)  # noqa: B023
        for size in ("100 records", "large") if IS_OURS else ():
            which = {"key": f"{size} 0", "task_id": ti.task_id}
            timed(f"get_path, {size}", lambda: XCom.get_path(dag_id=ti.dag_id, run_id=ti.run_id, **which), 31)  # noqa: B023
            for name in ("xcom_path", "xcom_paths", "xcom_table", "xcom_url", "xcom_spark_schema"):
                timed(f"{name}, {size}", lambda: getattr(macros.common_io, name)(ti, **which), 31)  # noqa: B023

    consume(produce()) >> push_and_pull()

with DAG("fan_in"):

    @task
    def shard(n):
        return list(data.nested_records(100))

    @task
    def gather(ti=None, macros=None):
        timed(f"xcom_pull of {FILES} indexes", lambda: ti.xcom_pull("shard"))
        for name in ("xcom_paths", "xcom_table") if IS_OURS else ():
            timed(f"{name} of {FILES} indexes", lambda: getattr(macros.common_io, name)(ti, "shard"))  # noqa: B023

    shard.expand(n=list(range(FILES))) >> gather()
