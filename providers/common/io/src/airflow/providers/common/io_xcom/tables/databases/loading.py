"""A table view into a database's table, in one transaction. Closing the connection undoes an unfinished one."""

from __future__ import annotations

import logging
import re
from collections.abc import Sequence
from contextlib import closing
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from airflow.providers.common.io_xcom.tables.arrow.batches import batches_of, schema_of
from airflow.providers.common.io_xcom.tables.arrow.spelling import each
from airflow.providers.common.io_xcom.tables.databases.cursors import driver_of
from airflow.providers.common.io_xcom.tables.databases.postgres_in import PostgresTarget
from airflow.providers.common.io_xcom.tables.databases.postgres_out import is_postgres
from airflow.providers.common.io_xcom.tables.databases.progress import reported
from airflow.providers.common.io_xcom.tables.databases.sqlite_in import SqliteTarget
from airflow.providers.common.io_xcom.tables.databases.target import Column, Name, Target
from airflow.providers.common.io_xcom.tables.view import View

_NAME_PART = r'\s*(?:"((?:[^"]|"")+)"|([^."\s](?:[^.]*[^.\s])?))\s*'

log = logging.getLogger(__name__)


class LoadError(RuntimeError):
    """A database refused the rows of a load."""


def load(view: View, hook: Any, table: str, *, replace: bool) -> int:
    """Return the number of rows that were loaded."""
    names, schema, total = _names_in(table), schema_of(view), sum(piece.rows for piece in view.pieces)
    if total and not schema.names:
        raise ValueError(f"{view.owner} has rows but no columns, so there is nothing to load. Push a column.")
    with closing(hook.get_conn()) as connection:
        target = _target_class(connection)(hook, connection, names)
        with closing(target.cursor):
            target.begin(is_replacing=replace)
            if target.is_missing():
                if not schema.names:
                    log.info("%s has no rows and no columns, so %s is not created", view.owner, target.table)
                    return 0
                log.info("Creating %s", target.table)
                target.create(schema)
            columns = _matched(view, target)
            if replace:
                target.delete_rows()
            if cause := _fill(view, target, columns, total):
                raise LoadError(
                    f"{target.table} refused the rows of {view.owner} and keeps its old ones: {cause}. Correct the"
                    " rows or the table. The database's own message is left out, since it can quote cells."
                )
    log.info("Loaded %s rows into %s", f"{total:,}", target.table)
    return total


def _fill(view: View, target: Target, columns: Sequence[Column], total: int) -> str | None:
    """Return why the database refused, so that the error to be raised has no tie to the driver's."""
    try:
        if total:
            with closing(batches_of(view)) as batches:
                target.insert((_fitted(batch, columns) for batch in reported(batches, "Sent", total)), columns)
        target.commit()
    except Exception as error:
        if not target.is_refusal(error):
            raise
        return target.cause(error, columns)
    return None


def _target_class(connection: Any) -> type[Target]:
    driver = driver_of(connection)
    if driver == "duckdb":
        from airflow.providers.common.io_xcom.tables.databases.duckdb_in import DuckDBTarget

        return DuckDBTarget
    return PostgresTarget if is_postgres(connection) else SqliteTarget if driver == "sqlite3" else Target


def _names_in(table: str) -> list[Name]:
    if "\0" in table or not re.fullmatch(rf"{_NAME_PART}(\.{_NAME_PART})*", table):
        raise ValueError(f"table is {table!r}. Give a name such as 'totals', 'sales.totals' or '\"Q1.totals\"'.")
    return [Name(quoted.replace('""', '"') or bare, bool(quoted)) for quoted, bare in re.findall(_NAME_PART, table)]


def _matched(view: View, target: Target) -> list[Column]:
    """Return the table's column for each of the view's. Letter case and outer spaces count only where they must."""
    known, matched = target.columns(), {}
    for name in view.columns:
        alike = [column for column in known if column.name.strip().casefold() == name.strip().casefold()]
        found = [column for column in alike if column.name == name] or alike
        if len(found) != 1 or found[0] in matched:
            raise ValueError(
                f"{view.owner} has the column {name!r}, and {target.table} has no column of its own for it, among"
                f" {', '.join(repr(column.name) for column in known)}. Add one, or choose what to load with columns=."
            )
        matched[found[0]] = name
    return list(matched)


def _fitted(batch: Any, columns: Sequence[Column]) -> Any:
    return pa.record_batch(list(map(_fitted_cells, batch.columns, columns)), batch.schema.names)


def _fitted_cells(array: Any, column: Column) -> Any:
    if array.type == pa.json_() and not column.is_json:
        return each(array.storage, lambda cell: msgspec.json.decode(cell) if cell.startswith('"') else cell)
    if column.scale is not None and _would_be_rounded(array, column.scale):
        raise ValueError(
            f"Column {column.name!r} keeps {column.scale} digits after the point, and a value has more. Round it in"
            " the task that pushes it, or widen the column."
        )
    return array


def _would_be_rounded(array: Any, scale: int) -> bool:
    """A float has no digits of its own to lose, unless it goes into a column of whole numbers."""
    is_at_risk = (
        array.type.scale > scale if pa.types.is_decimal(array.type) else array.type == pa.float64() and not scale
    )
    return is_at_risk and bool(pc.any(pc.not_equal(pc.round(array, scale, "towards_zero"), array)).as_py())
