"""What the row of a small value holds, and the value in it.

An *ordinary* row is what Airflow itself would store. Where the database sorts keys, its first dict has one more
key, which gives their order. A value that Airflow or the database would change in another way, or that could pass
for a reference, is *wrapped*: its exact JSON is kept as text. Rows name ``Wrapped`` by its class path, so it can
never move.
"""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

from airflow.providers.common.io_xcom import compat
from airflow.providers.common.io_xcom.compat.rebuilding import rebuilt
from airflow.providers.common.io_xcom.errors import XComFileError
from airflow.providers.common.io_xcom.reference import USE_OUR_BACKEND, row_data, tagged

ORDER_KEY = "__key_order__"

_CLASS_PATH = "airflow.providers.common.io_xcom.inline.Wrapped"
# Airflow's XCom tab shows only a field named ``path`` or ``uri``.
_URI_PREFIX = "data:application/json,"


class Wrapped:
    @staticmethod
    def deserialize(data: dict[str, Any], version: int) -> Any:
        """Return the value itself, also to a process that has another backend."""
        row = tagged(_CLASS_PATH, data, version)
        if row_data(row, _CLASS_PATH) and "uri" not in data:
            raise XComFileError(f"This XCom has a note that this process's backend cannot read. {USE_OUR_BACKEND}")
        return load(row)


def wrap(encoded: bytes, notes: Any) -> dict[str, Any]:
    return tagged(_CLASS_PATH, {"uri": _URI_PREFIX + encoded.decode(), "notes": notes})


def with_key_order(row: Any, layouts: list[list[str]]) -> Any:
    """Return the row with a note in its first dict, or None if no plain dict comes first."""
    if type(row) is list and row and (first := with_key_order(row[0], layouts)):
        return [first, *row[1:]]
    if type(row) is dict and not compat.is_tagged(row):
        return row | {ORDER_KEY: tagged(_CLASS_PATH, {"keys": layouts})}
    return None


def load(row: Any) -> Any:
    if type(row) not in (list, dict):
        return row
    if (data := row_data(row, _CLASS_PATH)) is None:
        reading = _Ordinary()
        value = reading.container(row)
        return rebuilt(value) if reading.has_objects else value
    from airflow.providers.common.io_xcom.exact import codec

    return codec.decode_value(data["uri"].removeprefix(_URI_PREFIX), data["notes"], dict)


class _Ordinary:
    """Copies a row, restoring what Airflow would not: the order of keys, and the standard library's time zones."""

    def __init__(self) -> None:
        self._layouts: dict[frozenset[str], list[str]] = {}
        self.has_objects = False

    def container(self, row: Any) -> Any:
        if type(row) is list:
            return [self.container(item) if type(item) in (list, dict) else item for item in row]
        if ORDER_KEY in row and (note := row_data(row[ORDER_KEY], _CLASS_PATH)):
            self._layouts = {frozenset(names): names for names in note["keys"]}
            row = {name: item for name, item in row.items() if name != ORDER_KEY}
        elif compat.is_tagged(row):
            if moment := _standard_datetime(row):
                return moment
            self.has_objects = True
        names = self._layouts.get(frozenset(row), row) if self._layouts else row
        return {name: self.container(item) if type(item := row[name]) in (list, dict) else item for name in names}


def _standard_datetime(row: dict[str, Any]) -> datetime | None:
    """Airflow would give every zone back as pendulum's."""
    match compat.datetime_in(row):
        case (timestamp, "zoneinfo.ZoneInfo", str(name)):
            return datetime.fromtimestamp(timestamp, ZoneInfo(name))
        case (timestamp, "pendulum.tz.timezone.FixedTimezone", "UTC"):
            return datetime.fromtimestamp(timestamp, UTC)
    return None
