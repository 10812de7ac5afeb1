"""Text as Arrow's cells, a column at a time. Text that does not fit raises ``ValueError``."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from airflow.providers.common.io_xcom.tables.arrow.spelling import each, joined

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def from_text(texts: Any, kind: Any) -> Any:
    """Parse numbers, UUIDs, and dates and times in ISO's spelling."""
    if kind == pa.json_():
        return pa.ExtensionArray.from_storage(kind, texts)
    if kind == pa.uuid():
        return _uuids(texts)
    if pa.types.is_time(kind):
        return joined("1970-01-01 ", texts).cast(pa.timestamp(kind.unit)).cast(kind)
    if pa.types.is_timestamp(kind) and kind.tz:
        return _moments(texts).cast(kind)
    return texts.cast(kind)


def _moments(texts: Any) -> Any:
    kind = pa.timestamp("us", "UTC")
    try:
        return texts.cast(kind)
    except pa.ArrowInvalid:
        # Arrow reads no offset with seconds, which most zones had before 1900.
        return each(texts, lambda cell: (datetime.fromisoformat(cell) - _EPOCH) // _MICROSECOND, kind)


def _uuids(texts: Any) -> Any:
    digits = pc.replace_substring(texts.fill_null("0" * 32), "-", "")
    data = bytes.fromhex(digits.buffers()[2].to_pybytes()[: 32 * len(digits)].decode())
    cells = pa.Array.from_buffers(pa.binary(16), len(digits), [None, pa.py_buffer(data)])
    return pa.ExtensionArray.from_storage(pa.uuid(), pc.if_else(texts.is_valid(), cells, None))
