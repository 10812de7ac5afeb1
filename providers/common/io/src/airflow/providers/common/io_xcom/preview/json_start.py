"""The first rows of JSON, of which only the start is at hand."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, islice
from typing import Any, BinaryIO

from pydantic_core import from_json

from airflow.providers.common.io_xcom.preview import cells
from airflow.providers.common.io_xcom.preview.bounded import decoded, read_up_to
from airflow.providers.common.io_xcom.preview.cells import MAX_COLUMNS, TOO_LONG, Asked, Content, Preview

# Most previews fit in the first amount of JSON text. The second is for long rows.
_JSON_BYTES = (256 * 2**10, 4 * 2**20)
_MAX_TREE_LINES = 2000
# A text or a number. One that the end of what was read may have cut takes that end with it.
_LITERAL = re.compile(r'(?P<text>"(?:[^"\\]++|\\u.{4}|\\[^u])*+)(?:"|(?P<cut>.{0,5}\Z))|-?\d[\d.eE+-]*|NaN|-?Infinity')


class _Parsed:
    """The structure of some JSON, with a number in quotes for each text and number.

    The parser would round decimals and refuse lone surrogates, so it never sees the literals themselves.
    """

    def __init__(self, text: str, part_names: Mapping[str, str], *, is_whole: bool) -> None:
        self.is_whole, self._part_names = is_whole, part_names
        self._literals: list[re.Match[str]] = []
        self.value = from_json(_LITERAL.sub(self._set_aside, text), allow_partial=not is_whole)

    def _set_aside(self, literal: re.Match[str]) -> str:
        self._literals.append(literal)
        return f'"{len(self._literals) - 1}"'

    def text(self, node: Any, *, quoted: bool = False) -> str:
        if not isinstance(node, str):
            return json.dumps(node)
        literal = self._literals[int(node)]
        if not literal["text"]:
            return literal[0] + "…" * (literal.end() == len(literal.string) and not self.is_whole)
        text: str = json.loads(literal["text"] + '"') + "…" * (literal["cut"] is not None)
        return self._part_names.get(text) or (json.dumps(text, ensure_ascii=False) if quoted else text)

    def content(self, node: Any, is_open: bool) -> Content:
        if isinstance(node, dict | list):
            return self.pieces(node, is_open)
        return None if node is None else self.text(node)

    def pieces(self, node: Any, is_open: bool, limit: int | None = None) -> Iterator[str]:
        """An open node is the last that was read, and may go on in the file."""
        if not isinstance(node, dict | list):
            yield self.text(node, quoted=True)
            return
        is_dict = isinstance(node, dict)
        shown = len(node) if limit is None else min(len(node), MAX_COLUMNS if is_dict else limit)
        yield "{" if is_dict else "["
        for position, entry in enumerate(islice(node, shown), 1):
            yield from "," * (position > 1)
            if is_dict:
                yield self.text(entry, quoted=True) + ":"
            yield from self.pieces(node[entry] if is_dict else entry, is_open and position == len(node), limit)
        if is_open or shown < len(node):
            yield from "," * bool(shown)
            yield "…" if is_open else f"… {len(node) - shown:,} more"
        yield "}" if is_dict else "]"


def document(file: BinaryIO, asked: Asked) -> Preview:
    return _preview(file, asked, lambda text, _is_whole: text)


def lines(file: BinaryIO, asked: Asked) -> Preview:
    return _preview(file, asked, lambda text, is_whole: "[" + text.strip("\n").replace("\n", ",") + "]" * is_whole)


def _preview(file: BinaryIO, asked: Asked, as_document: Callable[[str, bool], str]) -> Preview:
    data = b""
    for size in _JSON_BYTES:
        data += read_up_to(file, size - len(data))
        is_whole = len(data) < size
        parsed = _Parsed(as_document(decoded(data), is_whole), asked.part_names, is_whole=is_whole)
        items = parsed.value if isinstance(parsed.value, list) else [parsed.value]
        if not (ran_out := not is_whole and len(items) <= asked.limit):
            break
    shown = items[: asked.limit]
    extent = cells.extent_of(len(shown), len(items) if is_whole else asked.reference.rows)
    found = _table(parsed, shown, extent, ran_out)
    if not (isinstance(parsed.value, dict) and shown):
        return found
    tree = list(islice(cells.indented(parsed.pieces(parsed.value, ran_out, asked.limit)), _MAX_TREE_LINES + 1))
    is_all = len(tree) <= _MAX_TREE_LINES and not any(line.lstrip().startswith("…") for line in tree)
    extent = "One document." if is_all else "Part of one document. The file has more."
    return replace(found, tree=tree[:_MAX_TREE_LINES], extent=extent, note=None)


def _table(parsed: _Parsed, items: list[Any], extent: str, ran_out: bool) -> Preview:
    note = TOO_LONG if ran_out else None
    opens = [ran_out and position == len(items) for position in range(1, len(items) + 1)]
    if set(map(type, items)) - {type(None)} != {dict}:
        rows = [[content] for content in map(parsed.content, items, opens)]
        return cells.table(["value"] if items else [], rows, extent, note=note)
    records = [
        {
            parsed.text(key): parsed.content(node, is_open and position == len(item))
            for position, (key, node) in enumerate((item or {}).items(), 1)
        }
        for item, is_open in zip(items, opens, strict=True)
    ]
    names = list(dict.fromkeys(chain.from_iterable(records)))
    shown = names[:MAX_COLUMNS]
    return cells.table(shown, (map(record.get, shown) for record in records), extent, len(names), note)
