"""Storing a value from inside a task, in the format that its author chooses."""

from __future__ import annotations

import os
from contextlib import AbstractContextManager
from typing import Any

from airflow.providers.common.io_xcom import formats
from airflow.providers.common.io_xcom.errors import UnstorableValueError
from airflow.providers.common.io_xcom.formats import json_document, json_lines, parquet_records, raw
from airflow.providers.common.io_xcom.formats.base import Codec
from airflow.providers.common.io_xcom.settings import Location
from airflow.providers.common.io_xcom.storage import names
from airflow.providers.common.io_xcom.storage.connections import resolve
from airflow.providers.common.io_xcom.storage.files import BLOCK_SIZE
from airflow.providers.common.io_xcom.values import folders
from airflow.providers.common.io_xcom.values.handles import StoredRecords, StoredValue
from airflow.providers.common.io_xcom.values.running import own_xcom, require_our_backend
from airflow.providers.common.io_xcom.values.writer import Opener, Writer, writing

# For each name: the format of a list, and of a stream.
_FOR_RECORDS = {
    "json": (json_document.VALUE, json_document.ARRAY),
    "jsonl": (json_lines.LIST, json_lines.STREAM),
    "parquet": (parquet_records.LIST, parquet_records.STREAM),
}
_SPELLINGS = {"ndjson": "jsonl", "jsonlines": "jsonl", "json lines": "jsonl", "pq": "parquet"}


def store_as(value: Any, format: str) -> StoredValue:
    """Write a value now, as ``"json"``, ``"jsonl"`` or ``"parquet"``, and return the result to push."""
    return store_for("store_as", value, format)


def store_for(caller: str, value: Any, format: str) -> StoredValue:
    """The same, with errors that name the function that the user has called."""
    return _stored(value, format_name(format), _writing(caller))


def store_result(value: Any, format: str) -> StoredValue:
    """The same for what the running task will return, so that errors and the file name its XCom."""
    return _stored(value, format, writing(own_xcom("return_value")))


def _stored(value: Any, name: str, destination: AbstractContextManager[Writer]) -> StoredValue:
    with destination as writer:
        entry = _format_for(value, name)
        reference = writer.write(value, entry)
    is_sequence = type(value) in (list, tuple) or (entry in _FOR_RECORDS[name] and json_lines.is_stream(value))
    return StoredRecords(reference) if is_sequence else StoredValue(reference)


def store_file(path: Any) -> StoredValue:
    """Copy a file or folder now, given its path, URL or ``ObjectStoragePath``, and return the result to push."""
    text = str(path)
    location = Location.of_object(text if "://" in text else os.path.abspath(os.path.expanduser(text)))
    if location is None:
        raise ValueError(f"store_file takes the path of a file or folder, and {text!r} is not one.")
    fs, source = resolve(location)
    with _writing("store_file") as writer:
        fs.invalidate_cache(source)
        if fs.info(source)["type"] == "directory":
            found = folders.names_below(fs, source)
            return StoredValue(writer.folder((name, _opener(fs, f"{source}/{name}")) for name in list(found)))
        with _opener(fs, source)() as opened:
            extension = names.extension_of(source)
            reference = writer.create(
                raw.FILE, lambda file: raw.FILE.write(opened, file, writer.attach), None, extension
            )
    return StoredValue(reference)


def _opener(fs: Any, path: str) -> Opener:
    return lambda: fs.open(path, "rb", block_size=BLOCK_SIZE)


def format_name(text: str) -> str:
    spelling = str(text).strip().lower().lstrip(".")
    name = _SPELLINGS.get(spelling, spelling)
    if name not in _FOR_RECORDS:
        raise ValueError(f"There is no format {text!r}. Choose one of {', '.join(_FOR_RECORDS)}.")
    return name


def _format_for(value: Any, name: str) -> Codec:
    natural = formats.pick(value)
    for_list, for_stream = _FOR_RECORDS[name]
    if natural is json_lines.STREAM:
        return for_stream
    if natural and natural.file_format == name:
        return natural
    if not (natural or isinstance(value, StoredValue)) and (type(value) is list or name == "json"):
        return for_list
    raise UnstorableValueError(
        f"value is a {type(value).__name__}, which would not come back from {name}."
        " Pass a list or an iterator of records, or return the value as it is."
    )


def _writing(caller: str) -> AbstractContextManager[Writer]:
    xcom = own_xcom("stored")
    require_our_backend(caller)
    return writing(xcom, owner=f"The value given to {caller} in task {xcom.task_id!r}")
