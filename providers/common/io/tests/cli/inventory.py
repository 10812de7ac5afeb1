"""A Dag that leaves one of everything in the database and the store."""

from datetime import timedelta
from decimal import Decimal

import pyarrow as pa
from airflow.sdk import DAG, task

ORDERS = [{"id": n, "price": Decimal("1.50"), "note": "[bold]\x1b[2J" if n == 0 else None} for n in range(300)]

with DAG("inventory"):

    @task
    def orders(ti=None):
        ti.xcom_push("small", [{"a": 1}, {"a": 2}])
        return ORDERS

    @task
    def nested():
        return {"frame": pa.table({"n": range(100)}), "lines": ({"blob": b"x" * 50} for _ in range(2))}

    @task
    def mapped(n):
        return pa.table({"n": [n] * (n + 1)})

    @task(retries=1, retry_delay=timedelta(0))
    def retried(ti=None):
        ti.xcom_push("early", [{"try": ti.try_number}] * 200)
        if ti.try_number == 1:
            raise ConnectionError("The first try fails.")

    @task
    def copied(ti=None, macros=None):
        macros.common_io.xcom_path(ti, "orders", "small", materialize=True)

    orders() >> copied()
    nested()
    mapped.expand(n=[0, 1])
    retried()
