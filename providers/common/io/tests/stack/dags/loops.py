"""A loop of three iterations, read from inside and from outside."""

import json
from datetime import timedelta

from airflow.sdk import DAG, ObjectStoragePath, task, task_group

from airflow.providers.common.io_xcom import as_path, resumable
from airflow.providers.common.io_xcom.backend import XComObjectStorageBackend
from airflow.providers.common.io_xcom.compat import AIRFLOW_VERSION, get_connection
from stack.journal import Journal
from support.outcomes import attempt, record


def number_in(path):
    return json.loads(ObjectStoragePath(str(path), conn_id="stack_store").read_bytes())[0]["n"]


def numbers_in(table):
    return [n for (n,) in get_connection("duckdb_default").get_hook().get_records(f"SELECT n FROM {table}")]


@task_group
def body():
    @task
    def single(*, loop, ti):
        if loop.index != 2:
            ti.xcom_push("sometimes", [{"n": loop.index}])
        return [{"n": loop.index}]

    @task
    def mapped(item, *, loop):
        return [{"n": 10 * loop.index + item}]

    @task
    def items(*, loop):
        # Iterations differ in width, and the widest is not the last.
        return [1, 2] if loop.index == 2 else [1]

    @task
    def inside(path, paths, *, loop, ti, macros):
        io = macros.common_io
        seen = {
            "xcom_path": number_in(io.xcom_path(ti, "body.single")),
            "as_path": number_in(path),
            "xcom_paths": list(map(number_in, io.xcom_paths(ti, "body.mapped"))),
            "as_path mapped": list(map(number_in, paths)),
            "xcom_table": numbers_in(io.xcom_table(ti, "body.mapped")),
        }
        record(f"iteration {loop.index}", seen)

    inside(as_path(single()), as_path(mapped.expand(item=items())))


@task
def outside(single, mapped, ti=None, macros=None):
    io = macros.common_io
    ids = {"key": "return_value", "dag_id": ti.dag_id, "run_id": ti.run_id}
    for name, paths in {"single": single, "mapped": mapped}.items():
        task_id = f"body.{name}"
        attempt(f"as_path {name}", lambda paths=paths: list(map(number_in, paths)))
        attempt(f"xcom_paths {name}", lambda task_id=task_id: list(map(number_in, io.xcom_paths(ti, task_id))))
        attempt(f"xcom_table {name}", lambda task_id=task_id: numbers_in(io.xcom_table(ti, task_id)))
        attempt(
            f"get_paths {name}",
            lambda task_id=task_id: [
                json.loads(path.read_bytes())[0]["n"]
                for path in XComObjectStorageBackend.get_paths(task_id=task_id, **ids)
            ],
        )
        attempt(f"xcom_path {name}", lambda task_id=task_id: io.xcom_path(ti, task_id))
    attempt("one index", lambda: io.xcom_path(ti, "body.mapped", map_index=0))
    attempt("gap", lambda: io.xcom_paths(ti, "body.single", "sometimes"))
    attempt("gap skipped", lambda: numbers_in(io.xcom_table(ti, "body.single", "sometimes", skip_missing=True)))


@task_group
def extracts():
    @task(retries=1, retry_delay=timedelta(0))
    def extract(*, loop, ti):
        def fetch(cursor):
            page = cursor or 0
            if page == 2 and ti.try_number == 1:
                raise ConnectionError("the API went away")
            Journal("loop").add(loop.index, page)
            return [{"n": 10 * loop.index + page}], page + 1 if page < 2 else None

        # The first iteration's unfinished extract is still there when the second starts its own.
        if loop.index == 1 and ti.try_number == 1:
            attempt("abandoned", lambda: resumable(fetch))
            return [{"n": 0}]
        return resumable(fetch)

    extract()


if AIRFLOW_VERSION >= (3, 4):
    with DAG("loops") as dag:
        body.loop(max_iterations=3)
        outside(*(as_path(dag.get_task(f"body.{name}")) for name in ("single", "mapped")))

    with DAG("looped_extracts"):

        @task
        def collect(ti=None, macros=None):
            record("looped rows", numbers_in(macros.common_io.xcom_table(ti, "extracts.extract")))

        extracts.loop(max_iterations=3) >> collect()
