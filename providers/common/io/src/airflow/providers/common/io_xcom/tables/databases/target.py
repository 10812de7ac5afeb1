"""The steps of a load, on any database that has an Airflow hook."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from airflow.providers.common.io_xcom.tables.arrow.spelling import as_text
from airflow.providers.common.io_xcom.tables.databases.cursors import driver_of

PLAIN_NAME = re.compile(r"[^\W\d]\w*")
_INSERT_ROWS = 5000


class Name(NamedTuple):
    """One part of a table's name, which is quoted if its letter case is to count."""

    text: str
    is_quoted: bool


class Column(NamedTuple):
    """A column of the target table."""

    name: str
    kind: Any = None
    """The driver's word for its type."""
    scale: int | None = None
    """The digits that it keeps after the point, if it is known to round the others."""
    is_json: bool = False


class Target:
    def __init__(self, hook: Any, connection: Any, names: Sequence[Name]) -> None:
        self.hook, self.connection, self.names = hook, connection, names
        self.cursor = connection.cursor()
        self.table = ".".join(map(self.spelled, names))

    def quoted(self, name: str) -> str:
        opening, closing = self.hook.escape_word_format.split("{}")
        return f"{opening}{name.replace(closing, closing * 2)}{closing}"

    def spelled(self, name: Name) -> str:
        """A plain name stays bare, so that the database folds its case as in any query."""
        is_plain = PLAIN_NAME.fullmatch(name.text) and name.text.lower() not in self.hook.reserved_words
        return name.text if is_plain and not name.is_quoted else self.quoted(name.text)

    def begin(self, *, is_replacing: bool) -> None:
        if self.hook.supports_autocommit:
            self.hook.set_autocommit(self.connection, False)

    def is_missing(self) -> bool:
        """Where we would not know how to create the table, the database's own error reports it."""
        return False

    def type_name(self, kind: Any) -> str:
        raise NotImplementedError

    def create(self, schema: Any) -> None:
        columns = ", ".join(f"{self.quoted(field.name)} {self.type_name(field.type)}" for field in schema)
        self.cursor.execute(f"CREATE TABLE {self.table} ({columns})")

    def columns(self) -> list[Column]:
        self.cursor.execute(f"SELECT * FROM {self.table} WHERE 1 = 0")
        found = list(map(self.column, self.cursor.description))
        self.cursor.fetchall()
        return found

    def column(self, described: Sequence[Any]) -> Column:
        return Column(described[0])

    def delete_rows(self) -> None:
        # TRUNCATE would commit on some databases, and block readers on others.
        self.cursor.execute(f"DELETE FROM {self.table}")

    def into(self, columns: Sequence[Column]) -> str:
        return f"{self.table} ({', '.join(self.quoted(column.name) for column in columns)})"

    def insert(self, batches: Iterable[Any], columns: Sequence[Column]) -> None:
        """The hook's ``insert_rows`` commits as it goes, makes text of every cell, and logs a failing row."""
        into, mark = self.into(columns), self.hook.placeholder
        is_numbered = getattr(sys.modules.get(driver_of(self.connection)), "paramstyle", "") in ("named", "numeric")
        into = into.replace("%", "%%") if "%" in mark and not is_numbered else into
        marks = (f":{position}" if is_numbered else mark for position, _ in enumerate(columns, 1))
        statement = f"INSERT INTO {into} VALUES ({', '.join(marks)})"
        for batch in batches:
            for start in range(0, len(batch), _INSERT_ROWS):
                cells = map(self.cells, batch.slice(start, _INSERT_ROWS).columns)
                self.cursor.executemany(statement, list(zip(*cells, strict=True)))

    def cells(self, array: Any) -> list[Any]:
        kind = array.type
        is_text = pa.types.is_nested(kind) or isinstance(array, pa.ExtensionArray) or getattr(kind, "unit", "") == "ns"
        cells: list[Any] = (as_text(array) if is_text else array).to_pylist()
        return cells

    def commit(self) -> None:
        self.connection.commit()

    def is_refusal(self, error: Exception) -> bool:
        """Tell the driver's errors from others. DB-API has them all descend from a class named Error."""
        return any(cls.__name__ == "Error" for cls in type(error).__mro__)

    def cause(self, error: Any, columns: Sequence[Column]) -> str:
        """Return a message's words up to the first quote, digit or bracket, which is where a cell could begin."""
        message = next((part for part in error.args if isinstance(part, str)), "")
        words = re.split(r"[^A-Za-z :,-]", message, maxsplit=1)[0].strip(" :,-")
        named = [column.name for column in columns if re.search(rf"(column |\.)\W?{re.escape(column.name)}\b", message)]
        return f"{type(error).__name__}: {words}" + (f", in column {named[-1]!r}" if named else "")
