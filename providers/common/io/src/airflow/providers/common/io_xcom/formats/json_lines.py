"""JSON Lines: one item on each line, written and read as a stream."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from airflow.providers.common.io_xcom.errors import UnstorableValueError
from airflow.providers.common.io_xcom.exact import codec
from airflow.providers.common.io_xcom.exact.collector import collector_paused
from airflow.providers.common.io_xcom.exact.columns import items_of
from airflow.providers.common.io_xcom.exact.parts import Attach
from airflow.providers.common.io_xcom.formats.base import Codec, Source, Written
from airflow.providers.common.io_xcom.formats.json_document import write_pieces
from airflow.providers.common.io_xcom.formats.record_stream import RecordStream


def is_stream(value: Any) -> bool:
    return isinstance(value, Iterator | RecordStream)


def is_iterator(value: Any) -> bool:
    return isinstance(value, Iterator)


def _write(items: Iterable[Any], file: BinaryIO, attach: Attach) -> Written:
    if isinstance(items, io.IOBase):
        raise UnstorableValueError("value is an open file. Use store_file(path), or push its contents.")
    encoding = codec.Encoding(attach)
    return write_pieces(encoding.lines(items), encoding, file)


def _batches(source: Source) -> Iterator[list[Any]]:
    with source.open() as file:
        yield from codec.decode_lines(file, source.notes, source.detach)


def _read_stream(source: Source) -> RecordStream:
    return RecordStream(lambda: _batches(source), source.reference.rows or 0)


def _read_list(source: Source) -> list[Any]:
    with collector_paused():
        return items_of(_batches(source))


def _format(name: str, **rest: Any) -> Codec:
    return Codec(name=name, file_format="jsonl", extension=".jsonl", write=_write, compressible=True, **rest)


STREAM = _format("jsonl stream", read=_read_stream, accepts=is_stream, consumes=is_iterator)
LIST = _format("jsonl list", read=_read_list)
