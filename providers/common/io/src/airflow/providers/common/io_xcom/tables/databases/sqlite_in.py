"""Loading into SQLite, which has integers, floats, text and bytes. Any other value is its text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from airflow.providers.common.io_xcom.tables.arrow.spelling import as_text
from airflow.providers.common.io_xcom.tables.databases.target import Column, Name, Target
from airflow.providers.common.io_xcom.tables.text import identifier

# A column with no type keeps whatever it is given later.
_TYPES = {pa.bool_(): "BOOLEAN", pa.int64(): "INTEGER", pa.float64(): "REAL", pa.binary(): "BLOB", pa.null(): ""}


class SqliteTarget(Target):
    def spelled(self, name: Name) -> str:
        return identifier(name.text)

    def begin(self, *, is_replacing: bool) -> None:
        # The driver would begin only at the first row, and so keep a new table after a failure.
        self.cursor.execute("BEGIN IMMEDIATE")

    def is_missing(self) -> bool:
        *schema, table = map(self.spelled, self.names)
        return not self.cursor.execute(f"PRAGMA {'.'.join([*schema, 'table_info'])}({table})").fetchall()

    def type_name(self, kind: Any) -> str:
        return _TYPES.get(kind, "TEXT")

    def cells(self, array: Any) -> list[Any]:
        cells: list[Any] = (array if array.type in _TYPES else as_text(array)).to_pylist()
        # SQLite would store NaN as NULL.
        return [cell if cell == cell else "NaN" for cell in cells] if array.type == pa.float64() else cells

    def cause(self, error: Any, columns: Sequence[Column]) -> str:
        """SQLite's messages hold no cells."""
        return f"{type(error).__name__}: {error}"
