"""The ``duckdb_xcom`` connection type."""

from __future__ import annotations

from typing import Any

from airflow.exceptions import AirflowOptionalProviderFeatureException

from airflow.providers.common.io_xcom.settings import settings

try:
    from airflow.providers.duckdb.hooks.duckdb import DuckDBHook
except ImportError as error:
    raise AirflowOptionalProviderFeatureException(
        "The duckdb_xcom connection needs: pip install 'airflow-provider-xcom-files[duckdb]'"
    ) from error


class DuckDBXComHook(DuckDBHook):
    """DuckDB that reads the XCom store through its Airflow connection, with no extension and no secret."""

    conn_type = "duckdb_xcom"
    hook_name = "DuckDB with XCom files"

    def get_conn(self) -> Any:
        base = settings().base
        connection = super().get_conn()
        if base and base.scheme != "file":
            from airflow.providers.common.io_xcom.tables.confined_filesystem import ConfinedFileSystem

            connection.register_filesystem(ConfinedFileSystem(base))
        return connection
