"""``macros.common_io``: an XCom's file as text for an engine.

Every task loads this module through the plugin, so the work is imported on use.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any


def xcom_path(
    ti: Any,
    task_id: str,
    key: str = "return_value",
    *,
    dag_id: str | None = None,
    run_id: str | None = None,
    map_index: int | None = None,
    include_prior_dates: bool = False,
    protocol: bool = True,
    materialize: bool = False,
) -> str:
    """Return the file's URL, such as ``s3://bucket/key``, or its bare path if ``protocol`` is false."""
    from airflow.providers.common.io_xcom.handoff import lookup, paths

    found = paths.require_files(lookup.Lookup(ti, task_id, key, dag_id, run_id, map_index, include_prior_dates)).one()
    return paths.as_text(ti, found, protocol=protocol, materialize=materialize)


def xcom_paths(
    ti: Any,
    task_id: str,
    key: str = "return_value",
    *,
    dag_id: str | None = None,
    run_id: str | None = None,
    map_index: int | None = None,
    include_prior_dates: bool = False,
    protocol: bool = True,
    materialize: bool = False,
    skip_missing: bool = False,
) -> list[str]:
    """Return a list with one path for each index or loop iteration, in order."""
    from airflow.providers.common.io_xcom.handoff import lookup, paths

    which = lookup.Lookup(ti, task_id, key, dag_id, run_id, map_index, include_prior_dates)
    every = paths.require_files(which).all(skip_missing=skip_missing)
    return [paths.as_text(ti, found, protocol=protocol, materialize=materialize) for found in every]


def xcom_table(
    ti: Any,
    task_id: str,
    key: str = "return_value",
    *,
    dag_id: str | None = None,
    run_id: str | None = None,
    map_index: int | None = None,
    include_prior_dates: bool = False,
    columns: Sequence[str] | Mapping[str, str] | None = None,
    index_column: str | None = None,
    skip_missing: bool = False,
) -> str:
    """Return a DuckDB table expression with the rows of every index, wherever they are stored."""
    from airflow.providers.common.io_xcom.handoff.lookup import Lookup
    from airflow.providers.common.io_xcom.handoff.paths import copier
    from airflow.providers.common.io_xcom.tables.table import table_expression

    every = Lookup(ti, task_id, key, dag_id, run_id, map_index, include_prior_dates).all(skip_missing=skip_missing)
    return table_expression([(found.xcom, found.row) for found in every], columns, index_column, copy=copier(ti))


def xcom_url(
    ti: Any,
    task_id: str,
    key: str = "return_value",
    *,
    dag_id: str | None = None,
    run_id: str | None = None,
    map_index: int | None = None,
    include_prior_dates: bool = False,
    expires: int | timedelta = 900,
    materialize: bool = False,
) -> str:
    """Return a URL that anyone can read for ``expires`` seconds. Its signature is masked in logs."""
    from airflow.providers.common.io_xcom.handoff import lookup, paths

    found = paths.require_files(lookup.Lookup(ti, task_id, key, dag_id, run_id, map_index, include_prior_dates)).one()
    return paths.signed_url(paths.file_of(ti, found, materialize=materialize), expires)


def xcom_spark_schema(
    ti: Any,
    task_id: str,
    key: str = "return_value",
    *,
    dag_id: str | None = None,
    run_id: str | None = None,
    map_index: int | None = None,
    include_prior_dates: bool = False,
    skip_missing: bool = False,
) -> str:
    """Return the columns that the writer saw, as the DDL text that Spark's ``schema()`` takes."""
    from airflow.providers.common.io_xcom.handoff.lookup import Lookup
    from airflow.providers.common.io_xcom.tables.spark import schema_text

    every = Lookup(ti, task_id, key, dag_id, run_id, map_index, include_prior_dates).all(skip_missing=skip_missing)
    return schema_text([(found.xcom, found.row) for found in every])


MACROS = (xcom_path, xcom_paths, xcom_table, xcom_url, xcom_spark_schema)
