"""A query's result as one Parquet file. Dag files import this module, so Arrow is imported on use."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any

from airflow.providers.common.io_xcom.tables.databases.progress import reported
from airflow.providers.common.io_xcom.values.running import own_xcom, require_our_backend

if TYPE_CHECKING:
    from airflow.providers.common.io_xcom.reference import Reference
    from airflow.providers.common.io_xcom.values.handles import StoredValue
    from airflow.providers.common.io_xcom.values.writer import Writer

log = logging.getLogger(__name__)


def fetch_table(cursor: Any) -> Any:
    """A ``handler`` for SQL operators: write the cursor's rows now, with their names and types, as the result."""
    if cursor.description is None:
        return None
    from airflow.providers.common.io_xcom.tables.databases.cursors import batches_from

    return stored(batches_from(cursor), "fetch_table")


def stored(batches: Generator[Any], caller: str) -> StoredValue:
    """Write batches as they come. Where a row outgrows a type, begin another file, and join them at the end."""
    from airflow.providers.common.io_xcom.tables.databases.widening import widened
    from airflow.providers.common.io_xcom.values.handles import StoredValue
    from airflow.providers.common.io_xcom.values.writer import writing

    xcom = own_xcom("table")
    require_our_backend(caller)
    new_file = partial(writing, xcom, owner=f"The result of the query in task {xcom.task_id!r}")
    parts: list[tuple[Writer, Reference]] = []
    with closing(batches), ExitStack() as removed_on_failure:
        for schema, run in groupby(reported(widened(batches), "Fetched"), lambda batch: batch.schema):
            _check_names(schema.names)
            writer = removed_on_failure.enter_context(new_file())
            parts.append((writer, _write(writer, schema, run)))
        whole = parts[0][1]
        if len(parts) > 1:
            with new_file() as writer:
                whole = _write(writer, schema, _read_again([part for _, part in parts], schema))
            for writer, _ in parts:
                writer.remove_all()
    log.info("Fetched %s rows of %s columns", f"{whole.rows:,}", len(schema))
    return StoredValue(whole)


def _check_names(names: list[str]) -> None:
    if not names:
        raise ValueError("The query gives no columns. Select at least one.")
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ValueError(f"The query gives {count} columns named {name!r}. Give each its own name with AS.")


def _write(writer: Writer, schema: Any, batches: Iterable[Any]) -> Reference:
    from airflow.providers.common.io_xcom.formats import arrow, parquet

    return writer.create(arrow.TABLE, lambda file: parquet.write(schema, batches, file))


def _read_again(parts: list[Reference], schema: Any) -> Iterator[Any]:
    from airflow.providers.common.io_xcom.formats import parquet
    from airflow.providers.common.io_xcom.tables.databases.widening import as_schema
    from airflow.providers.common.io_xcom.values.source import FileSource

    for part in parts:
        with FileSource(part).open() as file:
            yield from (as_schema(batch, schema) for batch in parquet.Reader(file).batches())
