"""Unchanged Python tasks under the task policy. Each large value holds a word that no log may show."""

import asyncio
import os
import sys
import time
from datetime import timedelta

import pyarrow
from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG, Asset, Metadata, get_current_context, task, task_group

from airflow.providers.common.io_xcom.compat import AIRFLOW_VERSION
from support.outcomes import record

ASSET = Asset("policy_rows")
# On Airflow 3.0, `dags test` activates no asset, and fails a task that has one.
OUTLETS = [ASSET] if AIRFLOW_VERSION >= (3, 1) else []
OWN_INTERPRETER = {"expect_airflow": False, "env_vars": {"PYTHONPATH": ""}}


def rows(count=300):
    return [{"n": n, "cell": "secret".upper()} for n in range(count)]


def noting(name):
    return lambda context, *result: record(name, [context["ti"].task.op_args[0] == rows(), *result])


def note_extra(context, _):
    record(context["task"].task_id, context["outlet_events"][ASSET].extra)


def note_failure(context):
    if (error := context.get("exception")) is None:
        return
    record(context["task"].task_id, " ".join([type(error).__name__, *getattr(error, "__notes__", [])]))


class Unknown(PythonOperator):
    pass


with DAG("policy"):

    @task
    def produce():
        return rows()

    @task
    def small():
        return [5]

    @task
    def middling():
        return ["in the database"] * 90

    large, little, _ = produce(), small(), middling()

    @task(
        pre_execute=noting("pre_execute"),
        post_execute=noting("post_execute"),
        on_execute_callback=noting("on_execute"),
        on_success_callback=noting("on_success"),
    )
    def consume(first, little, *, nested, text, ti=None):
        record("consumed", [first == rows(), little, nested == {"a": [rows(), 1]}, text == str(rows())])
        record("overrides", sorted(name for name, value in vars(ti.task).items() if "io_xcom" in repr(type(value))))
        return 7

    consume(large, little, nested={"a": [large, 1]}, text="{{ ti.xcom_pull('produce') }}")
    PythonOperator(task_id="classic", python_callable=lambda given: given[:200], op_kwargs={"given": large})
    Unknown(task_id="unknown", python_callable=lambda: ["as Airflow logs it"] * 200)

    @task.short_circuit
    def any_rows(given):
        return given

    any_rows(large)

    @task(post_execute=lambda _, result: result["big"].append("added"))
    def several() -> dict:
        return {"big": rows(3000), "middling": list(range(999)), "small": 1, "stream": (row["n"] for row in rows(3))}

    @task
    def use_several(big, stream, whole):
        record("several", [big == whole["big"] == [*rows(3000), "added"], list(stream), list(whole["stream"])])

    outputs = several()
    use_several(outputs["big"], outputs["stream"], outputs)

    @task
    def pages():
        return [{"name": f"page {n}", "rows": rows(100 + n)} for n in range(2)]

    @task(map_index_template="{{ task.op_kwargs.page.name }}")
    def edit(page, size, shared):
        return [*page["rows"], size, len(shared)]

    @task
    def gather(edited, lengths):
        record("gathered", [[page[-2:] for page in edited], list(lengths), len(edited[1:][0]), len(edited)])

    listed = pages()
    edited = edit.partial(shared=large).expand(page=listed, size=little)
    gather(edited, edited.map(len))

    @task_group
    def for_each(page):
        task(lambda page: len(page["rows"]), task_id="count")(page)

    for_each.expand(page=listed)

    @task
    def returns_generator():
        return (get_current_context()["ti"].task_id for _ in range(2))

    @task(outlets=OUTLETS, post_execute=note_extra)
    async def yields():
        async with asyncio.timeout(600):
            for row in rows(2):
                yield await asyncio.sleep(0, row)
        yield Metadata(ASSET, {"count": 2})

    @task(outlets=OUTLETS, post_execute=note_extra)
    def only_metadata():
        yield Metadata(ASSET, {"count": 0})

    @task
    def yields_nothing():
        yield from ()

    @task
    def yields_and_returns():
        yield 1
        return "result"

    @task
    def use_generators(*given):
        record("generators", [each if each is None or type(each) is str else list(each) for each in given])

    stream = returns_generator()
    use_generators(stream, yields(), only_metadata(), yields_nothing(), yields_and_returns())

    @task(execution_timeout=timedelta(seconds=1), on_failure_callback=note_failure)
    def too_slow():
        return (time.sleep(10) for _ in range(2))

    @task(retries=1, retry_delay=timedelta(0))
    def flaky(given, ti=None):
        yield len(given)
        if ti.try_number == 1:
            raise RuntimeError("The first try fails.")

    retried = flaky(large)

    @task
    def reader():
        return pyarrow.table({"n": [1, 2, 3]}).to_reader()

    @task.external_python(os.environ["BARE_PYTHON"], **OWN_INTERPRETER)
    def external(given, stream, edited):
        import importlib.util

        return [len(given), stream, [len(page) for page in edited], importlib.util.find_spec("airflow") is None]

    @task.external_python(sys.executable, expect_airflow=False)
    def count_rows(nested):
        return nested["reader"].read_all().num_rows

    @task.external_python(os.environ["BARE_PYTHON"], on_failure_callback=note_failure, **OWN_INTERPRETER)
    def no_library(reader):
        pass

    batches = reader()
    external(large, stream, edited)
    count_rows({"reader": batches})
    [too_slow(), no_library(batches), retried] >> task(lambda: None, task_id="end", trigger_rule="all_done")()

    if AIRFLOW_VERSION >= (3, 2):

        @task
        async def asynchronous(given):
            return given[:250]

        asynchronous(large)
