"""A JSON file of rows as short arrays of whole rows, without decoding it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import BinaryIO

_CHUNK_BYTES = 2**20
_NOT_MARKS = bytes(set(range(256)) - set(b'"[]{}'))
_BRACKET_OR_STRING = re.compile(rb'"[^"]*"|[][{}]')


def arrays_in(file: BinaryIO, layout: str) -> Iterator[bytes]:
    if layout == "object":
        yield b"[%b]" % file.read()
    elif layout == "lines":
        while lines := file.read(_CHUNK_BYTES) + file.readline():
            yield b"[%b]" % lines.rstrip().replace(b"\n", b",")
    else:
        yield from _cut(file)


def _cut(file: BinaryIO) -> Iterator[bytes]:
    waiting = file.read(_CHUNK_BYTES)[1:]
    # Reading as much again keeps the time linear when one row is many chunks long.
    while more := file.read(max(_CHUNK_BYTES, len(waiting))):
        if end := _end_of_rows(waiting):
            yield b"[%b]" % memoryview(waiting)[:end]
            waiting = waiting[end + 1 :]
        waiting += more
    yield b"[" + waiting


def _end_of_rows(data: bytes) -> int:
    """Return the place of the comma after the last whole row, or 0. ``data`` begins with a row."""
    if b"\\" in data:
        data = data.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    # Most strings hold no bracket, so they vanish here, and few are left to split at.
    between_quotes = data.translate(None, _NOT_MARKS).replace(b'""', b"").split(b'"')
    brackets = b"".join(between_quotes[::2])
    depth = 2 * (brackets.count(b"{") + brackets.count(b"[")) - len(brackets)
    end = len(data) if len(between_quotes) % 2 else data.rindex(b'"')
    for mark in _BRACKET_OR_STRING.finditer(data[:end][::-1]):
        if mark[0] == b"}" and depth == 0 and data[end - mark.start() :][:1] == b",":
            return end - mark.start()
        depth += (mark[0] in b"]}") - (mark[0] in b"[{")
    return 0
