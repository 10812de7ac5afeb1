"""The files, the references and the verdicts of one ``clean``, in a temporary SQLite file so that memory stays flat."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from enum import IntEnum
from typing import NamedTuple

from airflow.providers.common.io_xcom.cli.clean.identity import UUID_LENGTH, Recognised
from airflow.providers.common.io_xcom.cli.failures import CommandError
from airflow.providers.common.io_xcom.storage.names import UNMARKED
from airflow.providers.common.io_xcom.storage.stores.base import Entry

_SCHEMA = """
    PRAGMA journal_mode = OFF;
    PRAGMA cache_size = -32000;
    CREATE TABLE entry (name, size, modified, upload_id, identity, folder, is_marked, kind, verdict DEFAULT 0);
    CREATE TABLE referenced (value PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE archived (value PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE unfinished (value PRIMARY KEY) WITHOUT ROWID;
"""


class Verdict(IntEnum):
    UNJUDGED = 0
    GOES = 1
    REFERENCED = 2
    ARCHIVED = 3
    UNFINISHED = 4
    YOUNG = 5
    DURING_A_TASK = 6
    UNMARKED = 7
    OTHER_DEPLOYMENT = 8
    FOREIGN = 9


class Tally(NamedTuple):
    verdict: Verdict
    kind: str
    files: int
    size: int


def _in(table: str) -> str:
    return f"(identity IN {table} OR (kind = 'stock' AND substr(identity, 1, {UUID_LENGTH}) IN {table}))"


class Ledger:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection
        self._db.executescript(_SCHEMA)

    def add_entries(self, entries: Iterable[tuple[Entry, Recognised]]) -> None:
        rows = (
            (*entry, known.identity, known.folder, known.mark != UNMARKED, "upload" if entry.upload_id else known.kind)
            for entry, known in entries
        )
        self._db.executemany("INSERT INTO entry VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0)", rows)

    def add_referenced(self, identities: Iterable[str]) -> None:
        self._add("referenced", identities)

    def add_archived(self, identities: Iterable[str]) -> None:
        self._add("archived", identities)

    def add_unfinished(self, folders: Iterable[str]) -> None:
        self._add("unfinished", folders)

    def newest(self, before: float) -> float:
        return float(self._one("SELECT max(modified) FROM entry WHERE modified <= ?", before) or 0)

    def judge(self, *, old_before: float, quiet_before: float, include_unmarked: bool, ignore_archives: bool) -> None:
        self._db.execute(
            f"""UPDATE entry SET verdict = CASE
                WHEN {_in("referenced")} THEN {Verdict.REFERENCED}
                WHEN NOT :ignore_archives AND {_in("archived")} THEN {Verdict.ARCHIVED}
                WHEN folder IN unfinished THEN {Verdict.UNFINISHED}
                WHEN modified > :old_before THEN {Verdict.YOUNG}
                WHEN modified > :quiet_before THEN {Verdict.DURING_A_TASK}
                WHEN NOT (is_marked OR :include_unmarked) THEN {Verdict.UNMARKED}
                ELSE {Verdict.GOES} END""",
            {
                "old_before": old_before,
                "quiet_before": quiet_before,
                "include_unmarked": include_unmarked,
                "ignore_archives": ignore_archives,
            },
        )

    def is_vouched_for(self) -> bool:
        """Tell whether the database knows any of the files, so that its silence about the others means something.

        Only a marked file vouches for marked files: another deployment's database may well know unmarked ones.
        """
        marked_files_go = self._one(f"SELECT 1 FROM entry WHERE is_marked AND verdict = {Verdict.GOES}")
        known = f"(is_marked OR ?) AND ({_in('referenced')} OR {_in('archived')})"
        return bool(self._one(f"SELECT 1 FROM entry WHERE {known}", not marked_files_go))

    def tallies(self) -> list[Tally]:
        query = f"SELECT verdict, CASE verdict WHEN {Verdict.GOES} THEN kind ELSE '' END, count(*), sum(size)"
        return [Tally(Verdict(code), *rest) for code, *rest in self._db.execute(f"{query} FROM entry GROUP BY 1, 2")]

    def going(self) -> Iterator[tuple[Entry, str]]:
        """Yield each entry to remove, and its kind, in the order of the listing."""
        query = f"SELECT name, size, modified, upload_id, kind FROM entry WHERE verdict = {Verdict.GOES} ORDER BY rowid"
        return ((Entry(*fields), kind) for *fields, kind in self._db.execute(query))

    def _add(self, table: str, values: Iterable[str]) -> None:
        self._db.executemany(f"INSERT OR IGNORE INTO {table} VALUES (?)", zip(values))

    def _one(self, query: str, *parameters: float) -> float | None:
        found = self._db.execute(f"{query} LIMIT 1", parameters).fetchone()
        return found[0] if found else None


@contextmanager
def temporary_ledger() -> Iterator[Ledger]:
    try:
        # A database with no name is unlinked as soon as it is made, so a kill leaves nothing behind.
        with closing(sqlite3.connect("")) as connection:
            yield Ledger(connection)
    except sqlite3.Error as error:
        raise CommandError(
            f"Cannot keep a temporary list of files: {error}. Set TMPDIR to a disk with room."
        ) from error
