"""What Airflow learns about this provider. A test keeps it equal to provider.yaml."""

from __future__ import annotations

from typing import Any


def get_provider_info() -> dict[str, Any]:
    return {
        "package-name": "airflow-provider-xcom-files",
        "name": "XCom files",
        "description": "Hands the next task an XCom's file instead of its value. Not an ASF release.",
        "xcom": ["airflow.providers.common.io_xcom.backend.XComObjectStorageBackend"],
        "cli": ["airflow.providers.common.io_xcom.cli.definition.get_cli_commands"],
        "operators": [
            {"integration-name": "XCom files", "python-modules": ["airflow.providers.common.io_xcom.transfers"]}
        ],
        "connection-types": [
            {
                "connection-type": "duckdb_xcom",
                "hook-class-name": "airflow.providers.common.io_xcom.tables.hook.DuckDBXComHook",
                "hook-name": "DuckDB with XCom files",
            }
        ],
        "config": {
            "xcom_files": {
                "description": "Options of the XCom files backend, beyond those in [common.io].",
                "options": {
                    "deployment": {
                        "description": "A name that marks the files this Airflow writes, so that"
                        " clean can tell them from another deployment's.",
                        "version_added": "0.1.0",
                        "type": "string",
                        "example": "prod-eu",
                        "default": "",
                    },
                    "formats": {
                        "description": "The import paths of Format objects that store your own types,"
                        " separated by commas.",
                        "version_added": "0.2.0",
                        "type": "string",
                        "example": "my_company.xcom_formats.SPARSE_MATRIX",
                        "default": "",
                    },
                    "task_policy": {
                        "description": "Keep values that are in files out of the logs and rendered fields of"
                        " Python tasks, and run their generators inside the task.",
                        "version_added": "0.2.0",
                        "type": "boolean",
                        "example": None,
                        "default": "True",
                    },
                },
            }
        },
    }
