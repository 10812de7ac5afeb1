"""The main job: a task returns records, and SQL reads their file in place."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.sdk import DAG, task


def fetch_all_invoices() -> list[dict[str, Any]]:
    """Stand in for an API: the JSON file that ``INVOICES_FILE`` names, or made-up invoices."""
    if file := os.environ.get("INVOICES_FILE"):
        found = json.loads(Path(file).read_bytes())
        items = found if isinstance(found, list) else [found]
        return [item if isinstance(item, dict) else {"value": item} for item in items]
    return [
        {"id": n, "customer": {"name": f"Customer {n % 40}", "country": ("DE", "FR", "JP")[n % 3]}, "total": n * 1.25}
        for n in range(1, 1001)
    ]


with DAG("example_xcom_path"):
    # [START main_job]
    @task
    def extract_invoices() -> list[dict[str, Any]]:
        return fetch_all_invoices()

    flatten = SQLExecuteQueryOperator(task_id="flatten_invoices", conn_id="duckdb_default", sql="flatten_invoices.sql")
    extract_invoices() >> flatten
    # [END main_job]
