"""Matches files with rows by the random part of a name, which no spelling of the path or connection changes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from airflow.providers.common.io_xcom.storage.names import UNMARKED, FileName
from airflow.providers.common.io_xcom.values import stock_rows

UUID_LENGTH = 36
# For the database to choose the rows that are worth searching.
SQL_PATTERNS = ("%.xf-%", "%-____-____-____-%")

_TOKEN = re.compile(r"\.xf-[0-9a-z]+-([0-9a-f]{24})")
_NOT_UTF_8 = re.compile("[\ud800-\udfff]")
# JSON may put backslashes before a slash.
_STOCK_TAIL = re.compile(rf"/(?:(?:ti|write)-({stock_rows.UUID})(?:\\*/([\w.~%-]+\.json))?|({stock_rows.UUID}))")
# Deeper names may be those of an Airflow whose base path is below ours.
_STOCK_NAME = re.compile(
    rf"(?P<folder>[\w.-]+/[^/]+/[\w.-]+)/(?:(?:ti|write)-{stock_rows.UUID}/[\w.~%-]+|{stock_rows.UUID}(?:\.\w+)?)"
)


class Recognised(NamedTuple):
    identity: str
    """Our token, or the stock backend's UUID and what follows it."""
    folder: str
    mark: str
    kind: str


def recognise(name: str) -> Recognised | None:
    """Read a name below the base path. Return None if neither backend wrote it."""
    # The ledger cannot hold a name that is not UTF-8, and we write none.
    if (ours := FileName.of_listed(name)) and not _NOT_UTF_8.search(name):
        kind = "copy" if ours.role == "copy" else "page" if ours.role.startswith("page") else "value"
        return Recognised(ours.token, ours.folder, ours.mark, kind)
    if name.isprintable() and stock_rows.is_stock_name(name) and (match := _STOCK_NAME.fullmatch(name)):
        return Recognised(next(_stock_tails(name[match.end("folder") :])), match["folder"], UNMARKED, "stock")
    return None


def mentioned_in(text: str) -> set[str]:
    """Search a row's text, since a reference may be nested, or encoded twice. Finding too much only spares a file."""
    return {*_TOKEN.findall(text), *_stock_tails(text)}


def _stock_tails(text: str) -> Iterator[str]:
    """Where the name after a task instance's id cannot be made out, the id alone stands for all its files."""
    for instance, file, uuid in _STOCK_TAIL.findall(text):
        while file != (plain := unquote(file)):
            file = plain
        yield f"{instance}/{file}" if file else instance or uuid
