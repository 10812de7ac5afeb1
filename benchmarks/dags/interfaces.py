"""Each format through real tasks. A run's configuration gives the sizes."""

import time
from functools import partial

from airflow.sdk import DAG, task
from airflow.sdk.exceptions import AirflowSkipException
from airflow.sdk.execution_time.xcom import XCom
from benchmarks.formats import FORMATS

from support.outcomes import record


def least_seconds(action):
    """Repeat for about a second, and at least three times."""
    times = []
    while len(times) < 3 or (sum(times) < 1 and len(times) < 31):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def count_of(name, dag_run):
    if name not in dag_run.conf:
        raise AirflowSkipException
    return dag_run.conf[name]


with DAG("interfaces", max_active_tasks=1):

    @task
    def produce(name, dag_run=None):
        return FORMATS[name].hand_over(FORMATS[name].build(count_of(name, dag_run)))

    @task
    def consume(name, value):
        FORMATS[name].use(value)

    @task(trigger_rule="none_failed")
    def look_up(ti=None, dag_run=None, macros=None):
        for name in dag_run.conf:
            producer = f"produce_{name}"
            path = XCom.get_path(key="return_value", dag_id=ti.dag_id, task_id=producer, run_id=ti.run_id)
            used = [macros.common_io.xcom_path, macros.common_io.xcom_table if FORMATS[name].is_table else None]
            times = [macro and least_seconds(partial(macro, ti, producer)) * 1000 for macro in used]
            record(name, [path.stat().st_size, *times])

    # The first task after the API server starts pays for its warm-up.
    first, last = task(lambda: 0, task_id="warm_up")(), look_up()
    for name in FORMATS:
        value = first >> produce.override(task_id=f"produce_{name}")(name)
        consume.override(task_id=f"consume_{name}")(name, value) >> last
