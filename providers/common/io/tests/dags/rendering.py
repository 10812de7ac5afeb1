"""Renders paths of rows that an earlier process wrote, and says which clients that imported."""

import sys

from airflow.sdk import DAG, task

from support.outcomes import record

with DAG("rendering"):

    @task
    def render(ti=None, macros=None, dag_run=None):
        which = {"task_id": "large", "dag_id": "values", "run_id": dag_run.conf["run_id"]}
        record("rendered", macros.common_io.xcom_path(ti, **which))
        record("clients", sorted({"s3fs", "botocore", "aiobotocore"} & set(sys.modules)))

    render()
