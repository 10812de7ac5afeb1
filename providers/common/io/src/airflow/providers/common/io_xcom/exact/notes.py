"""Plans as the compact text that a reference carries."""

from __future__ import annotations

import io
import json
from base64 import b64decode, b64encode
from collections.abc import Iterator
from gzip import GzipFile
from typing import Any, NamedTuple, TypedDict

from zlib_ng import zlib_ng

from airflow.providers.common.io_xcom.exact import plans


class Notes(TypedDict):
    plans: str
    """A document's plan or, for JSON Lines, each batch's length and plan: JSON lines, gzipped, in Base64."""
    decimals: bool
    """Whether some number literals are decimals, which must not pass through a float."""


class Part(NamedTuple):
    """A nested value in a file of its own."""

    reference: plans.PartReference
    place: str
    """Such as ``['weights']`` or ``[3].frame``. Empty if it is not known."""


class NotesWriter:
    """Compresses entries as they come: a stream's batches mostly repeat one plan."""

    def __init__(self) -> None:
        self._compressor = zlib_ng.compressobj(3, wbits=31, memLevel=4)
        self._compressed = bytearray()

    def add(self, entry: Any) -> None:
        self._compressed += self._compressor.compress(json.dumps(entry).encode() + b"\n")

    def text(self) -> str:
        return b64encode(self._compressed + self._compressor.flush()).decode()


def pack(entry: Any) -> str:
    writer = NotesWriter()
    writer.add(entry)
    return writer.text()


def unpack(text: str) -> Any:
    return json.loads(zlib_ng.decompress(b64decode(text), wbits=31))


def entries(text: str) -> Iterator[Any]:
    return map(json.loads, GzipFile(fileobj=io.BytesIO(b64decode(text))))


def parts(noted: Notes) -> Iterator[Part]:
    """Yield the parts that are directly in a value."""
    for entry in entries(noted["plans"]):
        yield from map(Part._make, plans.parts_in(entry))
