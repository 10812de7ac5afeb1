"""A table from one database, through DuckDB, into another and into a frame.

The connections ``shop`` and ``warehouse`` can be any databases. As a SQLite and a DuckDB file they need no server.
"""

from __future__ import annotations

from typing import Any

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.sdk import DAG, task

from airflow.providers.common.io_xcom import as_table, fetch_table
from airflow.providers.common.io_xcom.transfers import SqlToXComOperator, XComToSqlOperator

MAKE_ORDERS = """
    CREATE TABLE IF NOT EXISTS orders AS
    WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 1000)
    SELECT n AS id, 'c' || (n % 2) AS customer, n * 10 AS cents FROM numbers
"""


@task
def report(totals: Any) -> str:
    customer, total = totals.sort("total").row(-1)
    return f"{customer} spent the most: {total}"


with DAG("example_transfers"):
    # [START pipeline]
    orders = SqlToXComOperator(task_id="orders", conn_id="shop", sql="SELECT * FROM orders")
    totals = SQLExecuteQueryOperator(task_id="totals", conn_id="duckdb_default", sql="totals.sql", handler=fetch_table)
    XComToSqlOperator(task_id="load", source=totals, conn_id="warehouse", table="totals", if_exists="replace")
    report(as_table(totals, "polars", columns=["customer", "total"]))
    orders >> totals
    # [END pipeline]

    SQLExecuteQueryOperator(task_id="make_orders", conn_id="shop", sql=MAKE_ORDERS, do_xcom_push=False) >> orders
