"""A paged extract that a retry carries on."""

from __future__ import annotations

from typing import Any, NamedTuple

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.sdk import DAG, task

from airflow.providers.common.io_xcom import resumable


class Page(NamedTuple):
    rows: list[dict[str, int]]
    next_cursor: int | None


def invoices(after: int | None) -> Page:
    """Stand in for an API with ten pages."""
    start = after or 0
    return Page([{"id": n} for n in range(start, start + 100)], start + 100 if start < 900 else None)


with DAG("example_resumable"):
    # [START resumable]
    @task(retries=3)
    def extract_invoices() -> Any:
        def fetch(cursor: int | None) -> tuple[list[dict[str, int]], int | None]:  # None on the first call
            page = invoices(after=cursor)
            return page.rows, page.next_cursor  # None ends the extract

        return resumable(fetch)

    # [END resumable]

    extract_invoices() >> SQLExecuteQueryOperator(
        task_id="count",
        conn_id="duckdb_default",
        sql='SELECT count(DISTINCT id) FROM {{ macros.common_io.xcom_table(ti, "extract_invoices") }}',
    )
