"""Airflow's tables, queried without its ORM, which hides earlier attempts and shadowed rows.

Their layout is read from the database, so no Airflow version is named here.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import sqlalchemy as sa
from airflow.configuration import conf
from airflow.models.base import Base
from airflow.utils.sqlalchemy import UtcDateTime
from sqlalchemy.exc import SQLAlchemyError

from airflow import settings as airflow_settings
from airflow.providers.common.io_xcom.cli.failures import CommandError

_LIVE = r"xcom(_v\d+)?"
_ARCHIVED = rf"_airflow_deleted__{_LIVE}__.+"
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
        if not inspector.has_table(name, schema=_schema()):
            raise CommandError(f"The database {address()} has no table {name}. {_REMEDY}")
        found = inspector.get_columns(name, schema=_schema())
    columns = (
        sa.column(column["name"], UtcDateTime if column["name"] in ("start_date", "timestamp") else column["type"])
        for column in found
    )
    return sa.table(name, *columns, schema=_schema())


def live_xcom_tables() -> list[Any]:
    """Insist on each one that this Airflow defines: MySQL hides a table from a user who may not read it."""
    import_module("airflow.models.xcom")
    defined = {known.name for known in Base.metadata.tables.values()}
    return _tables_matching(_LIVE, defined | _table_names())


def archived_xcom_tables() -> list[Any]:
    return _tables_matching(_ARCHIVED, _table_names())


def value_text(xcom: Any) -> Any:
    """Return the ``value`` column as JSON text. An archive made by Airflow 2 holds it as bytes."""
    if isinstance(xcom.c.value.type, sa.LargeBinary) and _engine().dialect.name == "postgresql":
        return sa.func.encode(xcom.c.value, "escape", type_=sa.Text)
    return sa.cast(xcom.c.value, sa.Text)


def texts_like(xcom: Any, patterns: tuple[str, ...]) -> Iterator[str]:
    """Yield the values that match a pattern, holding few bytes at a time however large they are."""
    text = value_text(xcom)
    matching = sa.or_(*map(text.like, patterns))
    for length, batch in ((sa.func.length(text) <= _SHORT_ROW, 1000), (sa.func.length(text) > _SHORT_ROW, 1)):
        for (value,) in fetch(sa.select(text).where(length, matching), batch):
            yield value


def is_current(task_instance: Any) -> Any:
    """From Airflow 3.4, the table also keeps earlier attempts."""
    return task_instance.c.working_set.is_not(None) if "working_set" in task_instance.c else sa.true()


def address() -> str:
    # The query string can hold a password too.
    return str(_engine().url.set(query={}).render_as_string(hide_password=True))


def _table_names() -> set[str]:
    with _connected() as connection:
        return set(sa.inspect(connection).get_table_names(schema=_schema()))


def _tables_matching(pattern: str, names: set[str]) -> list[Any]:
    return [table(name) for name in sorted(names) if re.fullmatch(pattern, name)]


def _schema() -> str | None:
    return (conf.get("database", "sql_alchemy_schema", fallback="") or "").strip() or None


def _engine() -> Any:
    if (engine := getattr(airflow_settings, "engine", None)) is None:
        raise CommandError(f"This process has no metadata database. {_REMEDY}")
    return engine


@contextmanager
def _connected() -> Iterator[Any]:
    try:
        with _engine().connect() as connection:
            yield connection
    except SQLAlchemyError as error:
        cause = " ".join(str(getattr(error, "orig", None) or repr(error)).split()).rstrip(".")
        raise CommandError(f"Cannot read the database {address()}: {cause}. {_REMEDY}") from error
