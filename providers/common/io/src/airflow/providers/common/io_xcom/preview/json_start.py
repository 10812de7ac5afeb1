"""The first rows of JSON, of which only the start is at hand."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import BinaryIO

from airflow.providers.common.io_xcom.preview.bounded import decoded, read_up_to
from airflow.providers.common.io_xcom.preview.cells import (
    MAX_CELL_CHARACTERS,
    MAX_COLUMNS,
    TOO_LONG,
    Cell,
    Preview,
    cut,
    table,
)

# Most previews fit in the first amount of JSON text. The second is for long rows.
_JSON_BYTES = (256 * 2**10, 4 * 2**20)
_SPACE = re.compile(r"[ \t\r\n]*")
# Used to find where a value ends. Converting numbers would only cost time, and fail on very long ones.
_skip = json.JSONDecoder(parse_int=len, parse_float=len, parse_constant=len).raw_decode


class _JsonText:
    """Walks the start of a JSON file, and gives values in the file's own spelling."""

    def __init__(self, text: str, *, is_whole: bool) -> None:
        self._text, self._is_whole, self._at = text, is_whole, 0
        self.ran_out = False

    def lines(self) -> Iterator[str]:
        while self._peek():
            yield self._value()

    def document(self) -> Iterator[str]:
        if self._peek() == "[":
            yield from (self._value() for _ in self._entries("]"))
        else:
            yield self._value()

    def fields(self) -> Iterator[tuple[str, str]]:
        for _ in self._entries("}"):
            name = self._value()
            if self._take(":") and self._peek():
                yield json.loads(name), self._value()

    def _entries(self, closer: str) -> Iterator[None]:
        self._at += 1
        more = self._peek() != closer
        while more and self._peek():
            yield
            more = self._take("," + closer) == ","
        if more and self._is_whole:
            raise ValueError("the JSON ends early")

    def _peek(self) -> str:
        space = _SPACE.match(self._text, self._at)
        self._at = space.end() if space else self._at
        self.ran_out = self._at == len(self._text) and not self._is_whole
        return self._text[self._at : self._at + 1]

    def _take(self, expected: str) -> str:
        found = self._peek()
        if not self.ran_out and not (found and found in expected):
            raise ValueError(f"the JSON lacks {' or '.join(map(repr, expected))} at character {self._at}")
        self._at += len(found)
        return found

    def _value(self) -> str:
        """Return the next value, or as much of it as there is."""
        start = self._at
        try:
            self._at = _skip(self._text, start)[1]
        except json.JSONDecodeError as error:
            # An error is placed at the start of its token, and -Infinity is the longest but for text.
            at_the_end = error.msg.startswith("Unterminated") or error.pos + len("-Infinity") >= len(self._text)
            if self._is_whole or not at_the_end:
                raise
            self._at = len(self._text)
        spelled = self._text[start : self._at]
        self._peek()
        return spelled


def document(file: BinaryIO, limit: int) -> Preview:
    return _json(file, limit, _JsonText.document)


def lines(file: BinaryIO, limit: int) -> Preview:
    return _json(file, limit, _JsonText.lines)


def _json(file: BinaryIO, limit: int, items_of: Callable[[_JsonText], Iterator[str]]) -> Preview:
    data = b""
    for size in _JSON_BYTES:
        data += read_up_to(file, size - len(data))
        text = _JsonText(decoded(data), is_whole=len(data) < size)
        items = list(islice(items_of(text), limit))
        if not text.ran_out:
            break
    # Only the last item can be a part of one.
    pairs = [(item, not (text.ran_out and n == len(items))) for n, item in enumerate(items, 1)]
    note = TOO_LONG if text.ran_out else None
    if {item[:1] for item in items} - {"n"} != {"{"}:
        return table(["value"] if items else [], [[_json_cell(*pair)] for pair in pairs], note=note)
    records = [_json_record(*pair) for pair in pairs]
    names = list(dict.fromkeys(chain.from_iterable(records)))
    shown = names[:MAX_COLUMNS]
    return table(shown, [[record.get(name) for name in shown] for record in records], len(names), note)


def _json_record(spelled: str, is_whole: bool) -> dict[str, Cell]:
    if not spelled.startswith("{"):
        return {}
    text = _JsonText(spelled, is_whole=is_whole)
    return {name: _json_cell(value, not text.ran_out) for name, value in text.fields()}


def _json_cell(spelled: str, is_whole: bool) -> Cell:
    if is_whole:
        return None if spelled == "null" else cut(json.loads(spelled) if spelled.startswith('"') else spelled)
    if spelled.startswith('"'):
        # Keep whole characters and escapes only, so that the text can be closed and read.
        start = re.match(rf'"(?:[^"\\]|\\u.{{4}}|\\[^u]){{0,{2 * MAX_CELL_CHARACTERS}}}', spelled)
        spelled = json.loads(f'{start[0]}"') if start else ""
    return cut(spelled + "…")
