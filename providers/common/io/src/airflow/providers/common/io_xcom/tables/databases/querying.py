"""Runs statements on a hook's connection, and stores the result of the last."""

from __future__ import annotations

import logging
from collections.abc import Generator, Sequence
from contextlib import closing
from functools import partial
from typing import Any

from airflow.providers.common.io_xcom.tables.databases import postgres_out
from airflow.providers.common.io_xcom.tables.databases.cursors import batches_from
from airflow.providers.common.io_xcom.tables.databases.fetching import stored
from airflow.providers.common.io_xcom.values.handles import StoredValue

log = logging.getLogger(__name__)


def query(hook: Any, statements: Sequence[str], parameters: Any, *, autocommit: bool) -> StoredValue:
    if not statements:
        raise ValueError("sql is empty. Give a query.")
    with closing(hook.get_conn()) as connection:
        if hook.supports_autocommit:
            hook.set_autocommit(connection, autocommit)
        with closing(connection.cursor()) as cursor:
            for statement in statements[:-1]:
                _execute(cursor, statement, parameters)
            if (batches := _result(connection, cursor, statements[-1], parameters)) is None:
                raise ValueError("The last statement gives no table. End with a query, or use SQLExecuteQueryOperator.")
            table = stored(batches, "SqlToXComOperator")
        if not hook.get_autocommit(connection):
            connection.commit()
    return table


def _result(connection: Any, cursor: Any, statement: str, parameters: Any) -> Generator[Any] | None:
    execute = partial(_execute, cursor, statement, parameters)
    if not postgres_out.is_postgres(connection):
        execute()
        return None if cursor.description is None else batches_from(cursor)
    if batches := postgres_out.streamed(cursor, statement, parameters):
        return batches
    log.info("Only a single query can be streamed, so the driver will hold this statement's result in memory")
    return postgres_out.run(cursor, execute)


def _execute(cursor: Any, statement: str, parameters: Any) -> None:
    cursor.execute(statement, *([parameters] if parameters else []))
