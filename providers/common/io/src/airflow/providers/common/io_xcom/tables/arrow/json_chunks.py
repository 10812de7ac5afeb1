"""A JSON file of rows as short runs of whole rows, one on each line, without decoding them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

import msgspec

_CHUNK_BYTES = 2**20

_split = msgspec.json.Decoder(list[msgspec.Raw]).decode


def chunks_in(file: BinaryIO, layout: str) -> Iterator[bytes]:
    if layout == "object":
        yield file.read()
    elif layout == "lines":
        yield from iter(lambda: file.read(_CHUNK_BYTES) + file.readline(), b"")
    else:
        yield from _of_array(file)


def _of_array(file: BinaryIO) -> Iterator[bytes]:
    waiting = file.read(_CHUNK_BYTES)[1:]
    # Reading as much again keeps the time linear when one row is many chunks long.
    while more := file.read(max(_CHUNK_BYTES, len(waiting))):
        lines, waiting = _whole_rows(waiting)
        if lines:
            yield lines
        waiting += more
    yield b"\n".join(_split(b"[" + waiting))


def _whole_rows(data: bytes) -> tuple[bytes, bytes]:
    """Return the rows that ``data`` begins with, and the rest. Braces in text are rare, and a wrong cut is no JSON."""
    for without_text in (bytes, _with_blank_strings):
        with suppress(msgspec.DecodeError):
            if end := _end_of_rows(without_text(data)):
                return b"\n".join(_split(b"[%b]" % data[:end])), data[end + 1 :]
    return b"", data


def _with_blank_strings(data: bytes) -> bytes:
    parts = data.replace(b"\\\\", b"__").replace(b'\\"', b"__").split(b'"')
    parts[1::2] = map(bytes, map(len, parts[1::2]))
    return b'"'.join(parts)


def _end_of_rows(data: bytes) -> int:
    """Return the place of the last comma that follows an outermost brace, or 0."""
    depth, opening, closing = data.count(b"{") - data.count(b"}"), data.rfind(b"{"), data.rfind(b"}")
    while closing >= 0:
        if opening > closing:
            depth, opening = depth - 1, data.rfind(b"{", 0, opening)
        elif depth == 0 and data[closing + 1 : closing + 2] == b",":
            return closing + 1
        else:
            depth, closing = depth + 1, data.rfind(b"}", 0, closing)
    return 0
