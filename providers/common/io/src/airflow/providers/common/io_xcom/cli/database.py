"""Airflow's tables, queried without its ORM, which hides earlier attempts and shadowed rows."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import SQLAlchemyError

from airflow.providers.common.io_xcom.cli.failures import CommandError
from airflow.providers.common.io_xcom.compat import database as layout

_REMEDY = "Check [database] sql_alchemy_conn and `airflow db check-migrations`. A task has no access to the database."
# Rows up to this long are fetched a thousand at a time, and longer ones singly.
_SHORT_ROW = 20_000


def fetch(query: Any, batch: int = 1000) -> Iterator[Any]:
    """Stream rows in a transaction of their own, which sees all that was committed before it."""
    with _connected() as connection:
        for rows in connection.execution_options(stream_results=True).execute(query).partitions(batch):
            yield from rows


def table(name: str) -> Any:
    with _connected() as connection:
        inspector = sa.inspect(connection)
        if not inspector.has_table(name, schema=layout.schema()):
            raise CommandError(f"The database {address()} has no table {name}. {_REMEDY}")
        found = inspector.get_columns(name, schema=layout.schema())
    columns = (sa.column(column["name"], layout.column_type(column)) for column in found)
    return sa.table(name, *columns, schema=layout.schema())


def live_xcom_tables() -> list[Any]:
    """Insist on each one that this Airflow defines: MySQL hides a table from a user who may not read it."""
    return _tables_matching(layout.LIVE_XCOM, layout.defined_tables() | _table_names())


def archived_xcom_tables() -> list[Any]:
    return _tables_matching(layout.ARCHIVED_XCOM, _table_names())


def require_known_layout(*, ignore_others: bool) -> None:
    """Rows that we would overlook must not lose their files."""
    live = live_xcom_tables()
    unknown = layout.unknown_xcom_tables(layout.defined_tables())
    unknown += [xcom.name for xcom in live + archived_xcom_tables() if not layout.holds_json(xcom)]
    if unknown or not live or not layout.archives_as_known():
        raise CommandError(
            f"This Airflow keeps or archives XComs in a way that clean does not know ({', '.join(unknown) or 'other'}"
            " tables), so nothing was deleted. Upgrade airflow-provider-xcom-files."
        )
    if not ignore_others and (others := layout.unknown_xcom_tables(_table_names())):
        raise CommandError(
            f"The database {address()} has tables that may hold XComs, and that clean does not know:"
            f" {', '.join(others)}. Nothing was deleted. If Airflow made them, upgrade airflow-provider-xcom-files."
            " If they are yours, rename them, or pass --ignore-archives to disregard them and all archives."
        )


def record_event(event: str, **facts: Any) -> None:
    with _connected("write to the audit log of") as connection, connection.begin():
        layout.add_to_audit_log(connection, event, facts)


def texts_like(xcom: Any, patterns: tuple[str, ...]) -> Iterator[str]:
    """Yield the values that match a pattern, holding few bytes at a time however large they are."""
    text = layout.value_text(xcom)
    matching = sa.or_(*map(text.like, patterns))
    for length, batch in ((sa.func.length(text) <= _SHORT_ROW, 1000), (sa.func.length(text) > _SHORT_ROW, 1)):
        for (value,) in fetch(sa.select(text).where(length, matching), batch):
            yield value


def mysql_sort_buffer() -> int | None:
    """Airflow sorts XCom rows by their time when it reads one."""
    if _engine().dialect.name != "mysql":
        return None
    ((size,),) = fetch(sa.text("SELECT @@sort_buffer_size"))
    return int(size)


def address() -> str:
    # The query string can hold a password too.
    return str(_engine().url.set(query={}).render_as_string(hide_password=True))


def _table_names() -> set[str]:
    with _connected() as connection:
        return set(sa.inspect(connection).get_table_names(schema=layout.schema()))


def _tables_matching(pattern: str, names: set[str]) -> list[Any]:
    return [table(name) for name in sorted(names) if re.fullmatch(pattern, name)]


def _engine() -> Any:
    if (engine := layout.engine()) is None:
        raise CommandError(f"This process has no metadata database. {_REMEDY}")
    return engine


@contextmanager
def _connected(purpose: str = "read") -> Iterator[Any]:
    try:
        with _engine().connect() as connection:
            yield connection
    except SQLAlchemyError as error:
        cause = " ".join(str(getattr(error, "orig", None) or repr(error)).split()).rstrip(".")
        raise CommandError(f"Cannot {purpose} the database {address()}: {cause}. {_REMEDY}") from error
