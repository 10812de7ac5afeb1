"""Reading other runs: an incremental Dag's last output, and the output behind an Asset event."""

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.sdk import DAG, Asset, task

from airflow.providers.common.io_xcom.tables.hook import DuckDBXComHook
from support.outcomes import attempt

ORDERS = Asset("earlier_runs_orders")

with DAG("incremental"):

    @task
    def pages(dag_run=None):
        return dag_run.conf["pages"]

    @task
    def extract(n):
        return [{"n": n}]

    @task(trigger_rule="none_failed")
    def look(ti=None, macros=None):
        def rows(task_id, **options):
            table = macros.common_io.xcom_table(ti, task_id, include_prior_dates=True, **options)
            return sorted(DuckDBXComHook().get_records(f"FROM {table}"))

        attempt(f"{ti.run_id} pages", lambda: rows("extract", index_column="page"))
        attempt(f"{ti.run_id} second page", lambda: rows("extract", map_index=1))
        attempt(f"{ti.run_id} other dag", lambda: rows("extract", dag_id="elsewhere", skip_missing=True))

    totals = SQLExecuteQueryOperator(
        task_id="totals",
        conn_id="duckdb_default",
        trigger_rule="none_failed",
        sql="""
            {% set io, types = macros.common_io, {"n": "BIGINT"} %}
            FROM {{ io.xcom_table(ti, "totals", include_prior_dates=True, skip_missing=True, columns=types) }}
            UNION ALL FROM {{ io.xcom_table(ti, "extract", skip_missing=True, columns=types) }}
            ORDER BY n
        """,
    )
    extract.expand(n=pages()) >> [look(), totals]

with DAG("orders_producer"):

    @task(outlets=[ORDERS])
    def orders(dag_run=None):
        return [{"total": dag_run.conf["total"]}]

    orders()

with DAG("orders_consumer", schedule=[ORDERS]):
    SQLExecuteQueryOperator(
        task_id="total",
        conn_id="duckdb_default",
        sql="""
            SELECT sum(total) FROM (
            {% for event in triggering_asset_events.values() | sum(start=[]) %}
              FROM {{ macros.common_io.xcom_table(ti, event.source_task_id, dag_id=event.source_dag_id,
                      run_id=event.source_run_id, map_index=event.source_map_index) }}
              {{ "UNION ALL BY NAME" if not loop.last }}
            {% endfor %})
        """,
    )
