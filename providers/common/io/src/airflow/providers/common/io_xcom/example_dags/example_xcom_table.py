"""One SQL template over a mapped task whose values are empty, small and large."""

from __future__ import annotations

from decimal import Decimal
from typing import Any

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.sdk import DAG, task

with DAG("example_xcom_table"):
    # [START table]
    @task
    def extract_invoices(count: int) -> list[dict[str, Any]]:
        return [{"customer": f"c{n % 2}", "total": Decimal("0.10")} for n in range(count)]

    totals = SQLExecuteQueryOperator(
        task_id="totals",
        conn_id="duckdb_default",
        sql="""
            SELECT customer, sum(total)
            FROM {{ macros.common_io.xcom_table(ti, "extract_invoices") }}
            GROUP BY 1 ORDER BY 1
        """,
    )
    extract_invoices.expand(count=[0, 2, 20_000]) >> totals
    # [END table]
