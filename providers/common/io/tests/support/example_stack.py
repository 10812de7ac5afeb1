"""The production stack with the example Dags. Run as a module, it stays up until it is interrupted."""

import contextlib
import json
import signal
import tempfile
from pathlib import Path

from support import stack_dags
from support.production import ProductionStack
from support.stack import PASSWORDS


def example_stack(home, *more_dags):
    (home / "outcomes").mkdir()
    env = {
        "AIRFLOW__COMMON_IO__XCOM_OBJECTSTORAGE_THRESHOLD": "1000",
        "AIRFLOW__CORE__XCOM_BACKEND": "airflow.providers.common.io_xcom.backend.XComObjectStorageBackend",
        "AIRFLOW__XCOM_FILES__DEPLOYMENT": "example",
        "AIRFLOW_CONN_DUCKDB_DEFAULT": '{"conn_type": "duckdb_xcom"}',
        "AIRFLOW_CONN_SHOP": json.dumps({"conn_type": "sqlite", "host": str(home / "shop.db")}),
        "AIRFLOW_CONN_WAREHOUSE": json.dumps({"conn_type": "duckdb", "host": str(home / "warehouse.db")}),
        "OUTCOMES": str(home / "outcomes"),
        "PYTHONPATH": str(stack_dags.TESTS),
        "SPARK_LOCAL_IP": "127.0.0.1",
    }
    return ProductionStack(home, stack_dags.collect(home, *stack_dags.examples(), *more_dags), env)


def main():
    for ending in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, signal.default_int_handler)
    print("Starting PostgreSQL, Redis, SeaweedFS and Airflow. This takes about a minute.", flush=True)
    with (
        contextlib.suppress(KeyboardInterrupt),
        tempfile.TemporaryDirectory(prefix="xcom-stack-") as home,
        example_stack(Path(home)) as stack,
    ):
        print(f"Airflow is at {stack.url} (user admin, password {PASSWORDS['admin']}).")
        print(f"Logs are in {home}. Ctrl-C stops everything and deletes them.", flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
