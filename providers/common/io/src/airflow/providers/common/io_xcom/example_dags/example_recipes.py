"""Reading one XCom's file from Polars, pandas and a shell."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, task

from airflow.providers.common.io_xcom import as_path, store_as
from airflow.providers.common.io_xcom.backend import XComObjectStorageBackend


def invoices() -> Iterator[dict[str, int]]:
    return ({"id": n, "total": n} for n in range(1000))


with DAG("example_recipes"):

    @task
    def extract() -> Any:
        return invoices()

    @task
    def extract_parquet() -> Any:
        return store_as(invoices(), "parquet")

    # [START polars]
    @task
    def with_polars(path: Any) -> Any:
        import polars

        return polars.scan_parquet(path).select("total").sum().collect().item()

    parquet = extract_parquet()
    with_polars(as_path(parquet))
    # [END polars]

    # [START pandas]
    @task
    def with_pandas(ti: Any = None) -> Any:
        import pandas

        path: Any = XComObjectStorageBackend.get_path(
            key="return_value", dag_id=ti.dag_id, task_id="extract_parquet", run_id=ti.run_id
        )
        with path.open("rb") as file:
            return pandas.read_parquet(file, columns=["total"])["total"].sum(skipna=False).item()

    parquet >> with_pandas()
    # [END pandas]

    # [START bash]
    BashOperator(
        task_id="with_bash",
        bash_command='wc -l < "$ROWS"',
        env={"ROWS": as_path(extract(), protocol=False)},  # type: ignore[dict-item]
        append_env=True,
    )
    # [END bash]
