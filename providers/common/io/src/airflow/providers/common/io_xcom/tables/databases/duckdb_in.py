"""Loading into DuckDB, which reads the batches where they are."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

import duckdb
import pyarrow as pa

from airflow.providers.common.io_xcom.tables.arrow.spelling import as_text
from airflow.providers.common.io_xcom.tables.databases.target import Column, Name, Target
from airflow.providers.common.io_xcom.tables.text import identifier

_BATCH = "xcom_files_batch"


class DuckDBTarget(Target):
    def spelled(self, name: Name) -> str:
        return identifier(name.text)

    def begin(self, *, is_replacing: bool) -> None:
        # A cursor is a connection of its own, with its own transaction.
        self.cursor.execute("BEGIN")

    def is_missing(self) -> bool:
        # An error would end the transaction, so ask outside it.
        try:
            self.connection.execute(f"DESCRIBE {self.table}").fetchall()
        except duckdb.CatalogException:
            return True
        return False

    def type_name(self, kind: Any) -> str:
        name = str(self.cursor.from_arrow(pa.table({"column": pa.nulls(0, kind)})).types[0])
        # Later loads may have larger numbers, and values where this one has none.
        return re.sub(r"^DECIMAL\(\d+,", "DECIMAL(38,", re.sub(r'"NULL"(?! [A-Z"])', "VARCHAR", name))

    def column(self, described: Sequence[Any]) -> Column:
        name, kind = described[0], str(described[1])
        exact = re.fullmatch(r"DECIMAL\(\d+,(\d+)\)|\w*INT(?:EGER)?", kind)
        return Column(name, kind, int(exact[1] or 0) if exact else None, kind == "JSON")

    def insert(self, batches: Iterable[Any], columns: Sequence[Column]) -> None:
        for batch in batches:
            cells = pa.table(list(map(_cells, batch.columns)), [column.name for column in columns])
            self.cursor.register(_BATCH, cells)
            self.cursor.execute(f"INSERT INTO {self.into(columns)} FROM {_BATCH}")

    def commit(self) -> None:
        self.cursor.execute("COMMIT")


def _cells(array: Any) -> Any:
    """From Arrow, DuckDB would take a day for 24 hours."""
    return as_text(array) if array.type == pa.duration("us") else array
