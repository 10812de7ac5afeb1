"""PySpark reading JSON, JSON Lines and Parquet files in place, with the writer's schema."""

from __future__ import annotations

from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from airflow.sdk import DAG, task

from airflow.providers.common.io_xcom import as_path, store_as


def local_spark() -> Any:
    """Stand in for a cluster: one core, on loopback."""
    from pyspark.sql import SparkSession  # type: ignore[import-not-found, unused-ignore]

    options: dict[str, Any] = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.sql.session.timeZone": "UTC",
        "spark.ui.enabled": "false",
    }
    return SparkSession.builder.master("local[1]").config(map=options).getOrCreate()


# [START spark]
def read_json(spark: Any, path: str | list[str], schema: str) -> Any:
    """Read JSON or JSON Lines. By default Spark would turn a value that does not fit into null."""
    return spark.read.schema(schema).json(path, mode="FAILFAST")


with DAG("example_spark"):

    @task
    def extract(format: str) -> Any:
        issued = datetime(2026, 1, 1, tzinfo=UTC)
        return store_as([{"id": n, "issued": issued, "total": Decimal("0.10")} for n in range(1000)], format)

    @task
    def total(paths: dict[str, Any], ti: Any = None, macros: Any = None) -> dict[str, Decimal]:
        with local_spark() as spark:
            frames = {
                "json": read_json(spark, paths["json"], macros.common_io.xcom_spark_schema(ti, "json")),
                "jsonl": read_json(spark, paths["jsonl"], macros.common_io.xcom_spark_schema(ti, "jsonl")),
                "parquet": spark.read.parquet(paths["parquet"]),  # Parquet holds its own schema.
            }
            return {name: frame.agg({"total": "sum"}).first()[0] for name, frame in frames.items()}

    total({name: as_path(extract.override(task_id=name)(name)) for name in ("json", "jsonl", "parquet")})
# [END spark]
