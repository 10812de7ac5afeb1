"""Two hundred mapped tasks, whose values are empty, small and large, reduced by one query."""

from decimal import Decimal

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.sdk import DAG, task

with DAG("fan_out"):

    @task
    def shard(n):
        return [{"shard": n, "price": Decimal("0.01"), "weight": 0.5 if n == 199 else 1}] * (0, 1, 100, 1000)[n % 4]

    shard.expand(n=list(range(200))) >> SQLExecuteQueryOperator(
        task_id="reduce",
        conn_id="duckdb_default",
        sql="""
            SELECT shard, sum(price), sum(weight)
            FROM {{ macros.common_io.xcom_table(ti, "shard") }} GROUP BY 1 ORDER BY 1
        """,
    )
