"""Each interface that a Dag uses, timed inside real tasks. A run's configuration names the format and the size."""

import itertools
import time
from functools import partial

from airflow.sdk import DAG, task
from airflow.sdk.execution_time.xcom import XCom
from benchmarks import data
from benchmarks.formats import FORMATS

from support.outcomes import record

IS_OURS = hasattr(XCom, "get_path")
SHARDS = 3


def least_seconds(action):
    """Repeat for about a second, and at least three times."""
    times = []
    while len(times) < 3 or (sum(times) < 1 and len(times) < 31):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def handed_over(conf, value):
    return FORMATS[conf["format"]].hand_over(value) if IS_OURS else value


def lookups(ti, macros, conf):
    which = {"task_id": ti.task_id, "key": "0"}
    names = ["xcom_path", "xcom_paths", *["xcom_url"] * (conf["store"] == "S3")]
    names += ["xcom_table"] * FORMATS[conf["format"]].is_table + ["xcom_spark_schema"] * ("json" in conf["format"])
    actions = {name: partial(getattr(macros.common_io, name), ti, **which) for name in names}
    return actions | {
        "get_path": partial(XCom.get_path, dag_id=ti.dag_id, run_id=ti.run_id, **which),
        "mapped xcom_paths": partial(macros.common_io.xcom_paths, ti, "produce"),
    }


with DAG("interfaces", max_active_tasks=1):

    @task
    def produce(shard, dag_run=None):
        return handed_over(dag_run.conf, FORMATS[dag_run.conf["format"]].build(dag_run.conf["count"]))

    @task
    def consume(value, dag_run=None):
        FORMATS[dag_run.conf["format"]].use(value)

    @task
    def measure(ti=None, dag_run=None, macros=None):
        conf, keys = dag_run.conf, map(str, itertools.count())
        value, use = FORMATS[conf["format"]].build(conf["count"]), FORMATS[conf["format"]].use
        actions = {
            "xcom_push": lambda: ti.xcom_push(next(keys), handed_over(conf, value)),
            "xcom_pull": lambda: use(ti.xcom_pull(ti.task_id, key="0")),
            "mapped xcom_pull": lambda: list(map(use, ti.xcom_pull("produce"))),
        }
        actions |= lookups(ti, macros, conf) if IS_OURS else {}
        record("timings", {name: least_seconds(action) for name, action in actions.items()})

    consume.expand(value=produce.expand(shard=list(range(SHARDS)))) >> measure()

with DAG("fan_in"):

    @task
    def numbers(dag_run=None):
        return list(range(dag_run.conf["count"]))

    @task
    def shard(n):
        return list(data.nested_records(100))

    @task
    def gather(ti=None, macros=None):
        actions = {"xcom_pull": ti.xcom_pull}
        for name in ("xcom_paths", "xcom_table") if IS_OURS else ():
            actions[name] = partial(getattr(macros.common_io, name), ti)
        record("timings", {name: least_seconds(partial(action, "shard")) for name, action in actions.items()})

    shard.expand(n=numbers()) >> gather()
