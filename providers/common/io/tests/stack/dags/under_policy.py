"""Python tasks under the task policy, each in a process of its own, on S3."""

from datetime import timedelta

from airflow.providers.standard.triggers.temporal import TimeDeltaTrigger
from airflow.sdk import DAG, task

from support.outcomes import record

with DAG("under_policy"):

    @task
    def extract():
        for n in range(3):
            yield {"n": n, "cell": "secret".upper()}

    @task
    def edit(row):
        return [row | {"n": row["n"] * 10}]

    @task
    def gather(pages):
        return [row for page in pages for row in page]

    @task.virtualenv(system_site_packages=False, expect_airflow=False, env_vars={"PYTHONPATH": ""})
    def isolated(stream, pages):
        import importlib.util

        assert importlib.util.find_spec("airflow") is None
        return [type(stream).__name__, len(stream), [page[0]["n"] for page in pages]]

    def resume(context, event):
        record("resumed", [row["n"] for row in context["task"].op_args[0]])

    @task
    def deferring(rows, task=None):
        task.defer(trigger=TimeDeltaTrigger(timedelta(seconds=1)), method_name="resume")

    stream = extract()
    pages = edit.expand(row=stream)
    deferring(gather(pages)).operator.resume = resume
    isolated(stream, pages)
