"""One JSON document."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any, BinaryIO

import msgspec

from airflow.providers.common.io_xcom.compat.rebuilding import rebuilt
from airflow.providers.common.io_xcom.exact import codec
from airflow.providers.common.io_xcom.exact.codec import Encoding
from airflow.providers.common.io_xcom.exact.collector import collector_paused
from airflow.providers.common.io_xcom.exact.parts import Attach
from airflow.providers.common.io_xcom.formats.base import Codec, Source, Written


def write_pieces(pieces: Iterable[bytes], encoding: Encoding, file: BinaryIO) -> Written:
    for piece in pieces:
        file.write(piece)
    return Written(encoding.table, encoding.rows, encoding.columns, encoding.notes, encoding.row_bytes)


def _write_value(value: Any, file: BinaryIO, attach: Attach) -> Written:
    encoding = Encoding(attach)
    return write_pieces(encoding.value(value), encoding, file)


def _write_array(items: Iterable[Any], file: BinaryIO, attach: Attach) -> Written:
    encoding = Encoding(attach)
    return write_pieces(encoding.array(iter(items)), encoding, file)


def _read(source: Source) -> Any:
    return codec.decode_value(source.read(), source.notes, source.detach)


def _read_stock(source: Source) -> Any:
    data = source.read()
    with collector_paused():
        if b'"__classname__"' in data or b'"__var"' in data:
            return json.loads(data, object_hook=rebuilt)
        try:
            return msgspec.json.decode(data)
        except msgspec.DecodeError:
            # The stock backend writes NaN and lone surrogates, which are not JSON.
            return json.loads(data)


def _format(name: str, write: Any, read: Any, **rest: Any) -> Codec:
    return Codec(name=name, file_format="json", extension=".json", write=write, read=read, compressible=True, **rest)


VALUE = _format("json", _write_value, _read)
ARRAY = _format("json array", _write_array, _read, consumes=lambda items: iter(items) is items)
STOCK = _format("stock", _write_value, _read_stock)
