"""Finding XComs in every shape of Dag. The threshold is 1000 bytes."""

import json
from pathlib import Path

import duckdb
from airflow.exceptions import AirflowSkipException
from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG, TaskGroup, task, task_group

from airflow.providers.common.io_xcom import as_path
from airflow.providers.common.io_xcom.backend import XComObjectStorageBackend
from support.outcomes import attempt, record


def first(path):
    return json.loads(Path(str(path).removeprefix("file://")).read_text())[0]["n"]


def total(table):
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as duck:
        return duck.sql(f"SELECT sum(n) FROM {table}").fetchall()[0][0]


@task
def produce(n, count=200):
    if n == "skip":
        raise AirflowSkipException
    return None if n is None else [{"n": n}] * count


with DAG("lookups"):
    single = produce.override(task_id="single")(7)
    mapped = produce.override(task_id="mapped").expand(n=[1, 2])
    lone = produce.override(task_id="lone").expand(n=[3])
    uneven = produce.override(task_id="uneven").expand_kwargs([{"n": 1}, {"n": 0.5, "count": 1}, {"n": 1, "count": 0}])
    gaps = produce.override(task_id="gaps").expand(n=[None, 4, "skip"])

    @task
    def no_items():
        return []

    nothing = produce.override(task_id="nothing").expand(n=no_items())
    with TaskGroup("eu"):
        grouped = produce.override(task_id="orders")(8)

    @task_group
    def region(n):
        @task
        def sibling(path, ti=None, macros=None):
            found = [macros.common_io.xcom_path(ti, name) for name in ("region.produce", "single")]
            record(f"sibling {ti.map_index}", list(map(first, [*found, path])))

        sibling(as_path(produce(n)))

    regions = region.expand(n=[10, 20])

    @task(trigger_rule="none_failed")
    def look(ti=None, macros=None):
        io = macros.common_io

        def get_paths(task_id):
            ids = {"key": "return_value", "dag_id": ti.dag_id, "run_id": ti.run_id}
            return [path and first(path) for path in XComObjectStorageBackend.get_paths(task_id=task_id, **ids)]

        for name in ("single", "mapped", "lone", "uneven", "gaps", "nothing", "region.produce"):
            attempt(f"paths {name}", lambda name=name: list(map(first, io.xcom_paths(ti, name))))
            attempt(f"get_paths {name}", lambda name=name: get_paths(name))
        for name in ("mapped", "lone", "singel", "orders", "each"):
            attempt(f"path {name}", lambda name=name: io.xcom_path(ti, name))
        attempt("one index", lambda: first(io.xcom_path(ti, "mapped", map_index=1)))
        attempt("other dag", lambda: io.xcom_paths(ti, "single", dag_id="elsewhere"))
        attempt("table uneven", lambda: total(io.xcom_table(ti, "uneven")))
        attempt("table gaps", lambda: total(io.xcom_table(ti, "gaps", skip_missing=True)))
        attempt("table nothing", lambda: total(io.xcom_table(ti, "nothing", columns={"n": "INT"})))
        attempt("table prior", lambda: total(io.xcom_table(ti, "mapped", include_prior_dates=True)))
        first_run = {"include_prior_dates": True, "columns": {"n": "INT"}}
        attempt("table first run", lambda: total(io.xcom_table(ti, "look", skip_missing=True, **first_run)))
        attempt("no earlier run", lambda: io.xcom_table(ti, "look", **first_run))
        attempt("url", lambda: io.xcom_url(ti, "single"))

    [single, mapped, lone, uneven, gaps, nothing, grouped, regions] >> look()

    @task
    def each(path, shared, ti=None):
        record(f"each {ti.map_index}", [first(path), first(shared)])

    each.partial(shared=as_path(single)).expand(path=as_path(mapped))

    def classic(paths, text):
        record("classic", [Path(path).read_text()[:9] for path in [*paths, text]] if type(paths) is list else None)

    PythonOperator(
        task_id="classic",
        python_callable=classic,
        op_args=[as_path(uneven, protocol=False), f"{as_path(single, protocol=False)}"],
    ).set_upstream(single)
