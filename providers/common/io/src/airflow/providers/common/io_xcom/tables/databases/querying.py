"""Runs statements on a hook's connection, and stores the result of the last."""

from __future__ import annotations

import logging
from collections.abc import Generator, Sequence
from contextlib import closing
from functools import partial
from itertools import count
from typing import Any

from airflow.providers.common.io_xcom.tables.databases import postgres_out
from airflow.providers.common.io_xcom.tables.databases.cursors import batches_from
from airflow.providers.common.io_xcom.tables.databases.fetching import stored
from airflow.providers.common.io_xcom.values.handles import StoredValue

log = logging.getLogger(__name__)


def query(hook: Any, statements: Sequence[str], parameters: Any, *, autocommit: bool) -> StoredValue:
    if not statements:
        raise ValueError("sql is empty. Give a query.")
    # Importing the class would need its provider.
    is_postgres = any(cls.__name__ == "PostgresHook" for cls in type(hook).__mro__)
    return (_on_postgres if is_postgres else _by_hook)(hook, statements, parameters, autocommit)


def _by_hook(hook: Any, statements: Sequence[str], parameters: Any, autocommit: bool) -> StoredValue:
    """The handler returns nothing, because some hooks convert what it returns."""
    tables, numbers = [], count(1)

    def keep_last(cursor: Any) -> None:
        if next(numbers) == len(statements):
            tables.append(_stored(_fetched(cursor)))

    hook.run(sql=list(statements), autocommit=autocommit, parameters=parameters, handler=keep_last)
    return tables[0]


def _on_postgres(hook: Any, statements: Sequence[str], parameters: Any, autocommit: bool) -> StoredValue:
    """The hook's ``run`` would have the driver hold the whole result."""

    def execute(statement: str) -> None:
        cursor.execute(statement, *([parameters] if parameters else []))

    *before, last = statements
    with closing(hook.get_conn()) as connection, closing(connection.cursor()) as cursor:
        hook.set_autocommit(connection, autocommit)
        for statement in before:
            execute(statement)
        if not postgres_out.is_postgres(connection):
            execute(last)
            batches = _fetched(cursor)
        elif (batches := postgres_out.streamed(cursor, last, parameters)) is None:
            log.info("Only a single query can be streamed, so the driver will hold this statement's result in memory")
            batches = postgres_out.run(cursor, partial(execute, last))
        table = _stored(batches)
        connection.commit()
    return table


def _fetched(cursor: Any) -> Generator[Any] | None:
    return None if cursor.description is None else batches_from(cursor)


def _stored(batches: Generator[Any] | None) -> StoredValue:
    if batches is None:
        raise ValueError(
            "The last statement gives no table. End with a query, and give several statements as a list or with"
            " split_statements=True."
        )
    return stored(batches, "SqlToXComOperator")
