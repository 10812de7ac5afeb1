"""Users' text in DuckDB's SQL, where it must stay text."""

from __future__ import annotations

import re

# Statement splitters, comment strippers and a second pass of Jinja act on these even inside quotes.
_MISREAD = re.compile(r"[\\\x00-\x1f\x7f;%?$]|--|/\*|\{[{%#]")
_ESCAPED = re.compile(r"['\"\\\x00-\x1f\x7f;%?$#]|-(?=-)|/(?=\*)|\{(?=\{)")


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def file_literal(url: str) -> str:
    """DuckDB takes a path as a glob."""
    return literal(re.sub(r"[*?\[]", r"[\g<0>]", url.removeprefix("file://")))


def sealed(table: str) -> str:
    """Return a table expression that no tool between here and DuckDB can misread."""
    if not _MISREAD.search(table):
        return table
    escaped = _ESCAPED.sub(lambda match: f"\\x{ord(match[0]):02x}", f"FROM {table}")
    return f"query(E'{escaped}')"
