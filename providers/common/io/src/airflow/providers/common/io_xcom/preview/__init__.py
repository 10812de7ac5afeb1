"""The first rows of a stored value, as text, from a bounded part of its file.

Nothing here restores a value, so no class is built and nothing is imported by name. A small file is
verified. Checksums cover whole blocks, so of a larger one only the size is.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import BinaryIO

from airflow.providers.common.io_xcom.errors import SettingError, XComFileError
from airflow.providers.common.io_xcom.preview import json_start, npy_start, parquet_start, raw_start
from airflow.providers.common.io_xcom.preview.bounded import MAX_READ_BYTES, OverBudgetError, opened
from airflow.providers.common.io_xcom.preview.cells import Asked, Preview, extent_of, table
from airflow.providers.common.io_xcom.reference import Reference
from airflow.providers.common.io_xcom.storage import compression, files
from airflow.providers.common.io_xcom.storage.files import StoredFile
from airflow.providers.common.io_xcom.tables.duckdb_types import type_name
from airflow.providers.common.io_xcom.values.source import FileSource

_BY_FORMAT: dict[str, Callable[[BinaryIO, Asked], Preview]] = {
    "json": json_start.document,
    "jsonl": json_start.lines,
    "parquet": parquet_start.first_rows,
    "npy": npy_start.first_rows,
}


def preview(
    reference: Reference, limit: int, part_names: Mapping[str, str] | None = None, stored: StoredFile | None = None
) -> Preview:
    """Return up to ``limit`` rows of the reference's file, or of ``stored``. A damaged one raises ``XComFileError``."""
    if limit < 0:
        raise ValueError(f"A preview cannot have {limit} rows. Ask for 0 or more.")
    if reference.format == "folder":
        listed = FileSource(reference).detail("files")
        rows = [[name, str(size)] for name, size, *_ in listed[:limit]]
        return table(["file", "bytes"], rows, extent_of(len(rows), len(listed), "file"))
    # A preview has no use for details, so do not fetch those that are in the store.
    stored = stored or FileSource(replace(reference, sidecar=None)).file
    reference = _as_named(reference)
    first_rows = _BY_FORMAT.get(reference.format, raw_start.first_rows)
    try:
        with opened(stored, reference.size) as file:
            try:
                content = compression.wrap(reference.compression, file, "rb") if reference.compression else file
                return first_rows(content, Asked(reference, limit, part_names or {}))
            except (ImportError, SettingError) as missing_library:
                return Preview(note=str(missing_library))
    except OverBudgetError:
        return Preview(note=f"A preview would have to read more than {MAX_READ_BYTES >> 20} MiB of this file.")
    except RecursionError:
        return Preview(note="The value is nested too deeply to show.")
    except (XComFileError, SettingError):
        raise
    except Exception as error:
        raise stored.damaged(files.describe(error)) from error


def _as_named(reference: Reference) -> Reference:
    """Of a user's own file, only its name tells what it holds."""
    if reference.format in _BY_FORMAT or reference.compression:
        return reference
    name = reference.path.lower()
    if name.endswith(".gz"):
        return replace(reference, path=name.removesuffix(".gz"), compression="gzip")
    return replace(reference, format="parquet") if name.endswith(".parquet") else reference


def column_types(reference: Reference) -> list[tuple[str, str]] | None:
    """Return the columns' names and DuckDB types, or None where the writer recorded none."""
    columns = FileSource(reference).columns
    return None if columns is None else [(name, type_name(shape)) for name, shape in columns.items()]
