"""Every kind of request to the store, through the proxy, with no retry of a task to fall back on."""

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.sdk import DAG, task

from airflow.providers.common.io_xcom import resumable
from support.stack_dags import configure

configure(path="s3://xcom_store_proxied@xcom/xcom")

with DAG("unsteady_store"):

    @task
    def in_parts():
        return ({"n": n, "text": "x" * 1000} for n in range(20_000))

    @task
    def in_pages():
        return resumable(lambda cursor: ([{"n": 1}] * 100, None))

    @task
    def python(rows):
        return sum(row["n"] for row in rows)

    python(in_parts())
    in_pages() >> SQLExecuteQueryOperator(
        task_id="sql",
        conn_id="duckdb_default",
        sql="SELECT sum(n) FROM {{ macros.common_io.xcom_table(ti, 'in_pages') }}",
    )
