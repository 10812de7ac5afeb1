"""The table of formats. They know values, not storage. To add one, write its file and list it here."""

from __future__ import annotations

from typing import Any

from airflow.providers.common.io_xcom.errors import XComFileError
from airflow.providers.common.io_xcom.formats import (
    arrow,
    custom,
    json_document,
    json_lines,
    numpy_array,
    pandas_frame,
    pandas_stack,
    parquet_records,
    polars_frame,
    raw,
)
from airflow.providers.common.io_xcom.formats.base import Codec

# The first that accepts a value writes it. A value that none accepts is JSON.
FORMATS = (
    *pandas_frame.FORMATS,
    *polars_frame.FORMATS,
    *arrow.FORMATS,
    *numpy_array.FORMATS,
    raw.BYTES,
    raw.FILE,
    raw.FOLDER,
    json_lines.STREAM,
    json_lines.LIST,
    json_document.VALUE,
    json_document.ARRAY,
    json_document.STOCK,
    parquet_records.LIST,
    parquet_records.STREAM,
    pandas_stack.STACK,
)
_BY_NAME = {entry.name: entry for entry in FORMATS}
_JSON_TYPES = {dict, list, str, int, float, bool, tuple, type(None)}


def pick(value: Any) -> Codec | None:
    """Return the format of a value that always goes to a file, or None for a JSON value."""
    if type(value) in _JSON_TYPES:
        return None
    return next((entry for entry in (*custom.configured(), *FORMATS) if entry.accepts(value)), None)


def named(name: str) -> Codec:
    if name.startswith(custom.PREFIX):
        return custom.named(name)
    if name not in _BY_NAME:
        raise XComFileError(f"This XCom has the unknown format {name!r}. Upgrade airflow-provider-xcom-files.")
    return _BY_NAME[name]
