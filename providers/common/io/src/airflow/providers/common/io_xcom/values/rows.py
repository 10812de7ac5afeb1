"""Which file a row stands for."""

from __future__ import annotations

from typing import Any

from airflow.providers.common.io_xcom.reference import Reference
from airflow.providers.common.io_xcom.values import stock_rows


def reference_in(row: Any) -> Reference | None:
    """Return the file that a row refers to, ours or the stock backend's, or None if it holds the value."""
    return stock_rows.reference_from(row) if type(row) is str else Reference.from_row(row)
