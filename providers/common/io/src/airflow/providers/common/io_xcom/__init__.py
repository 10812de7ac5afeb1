"""An XCom backend that hands the next task the file instead of the value."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from airflow.providers.common.io_xcom.client import Client
    from airflow.providers.common.io_xcom.formats.custom import Format
    from airflow.providers.common.io_xcom.handoff.path_arg import as_path
    from airflow.providers.common.io_xcom.handoff.table_arg import as_table
    from airflow.providers.common.io_xcom.tables.databases.fetching import fetch_table
    from airflow.providers.common.io_xcom.tasks.resume import resumable
    from airflow.providers.common.io_xcom.tasks.storing import store_as, store_file

__all__ = ["Client", "Format", "as_path", "as_table", "fetch_table", "resumable", "store_as", "store_file"]

# Airflow imports this package in every process, so these load on use.
_MODULES = {
    "Client": "client",
    "Format": "formats.custom",
    "as_path": "handoff.path_arg",
    "as_table": "handoff.table_arg",
    "fetch_table": "tables.databases.fetching",
    "resumable": "tasks.resume",
    "store_as": "tasks.storing",
    "store_file": "tasks.storing",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
