"""Values that stay in PostgreSQL, pushed on one worker and pulled on the other."""

from airflow.sdk import DAG, task

from airflow.providers.common.io_xcom.compat import get_connection
from production.awkward import VALUES
from support.outcomes import record

# JSONB puts short keys first, which is neither this order nor the alphabet's.
ROW = {"total": 1.0, "id": 1, "customer": {"zip": "1", "country": "DE"}, "b": None}

with DAG("small_values"):

    @task(queue="worker-1")
    def push(ti=None):
        for key, value in (VALUES | {"small": [ROW], "large": [ROW] * 100}).items():
            ti.xcom_push(key, value)

    @task(queue="worker-2")
    def pull(ti=None, macros=None):
        record("small values", {key: repr(ti.xcom_pull(task_ids="push", key=key)) for key in VALUES})
        with get_connection("duckdb_default").get_hook().get_conn() as duckdb:
            for key in ("small", "large"):
                table = duckdb.sql(f"FROM {macros.common_io.xcom_table(ti, 'push', key)}")
                record(f"{key} table", [table.columns, list(map(str, table.types)), table.fetchall()[0]])

    push() >> pull()
