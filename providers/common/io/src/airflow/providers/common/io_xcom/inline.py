"""Small values, which stay in the database.

An ordinary one is stored as Airflow stores it. One that Airflow or the database would change, or that
could pass for a reference, is *wrapped*: its exact JSON is kept as text. Rows name ``Wrapped`` by its
class path, so it can never move.
"""

from __future__ import annotations

from typing import Any

from airflow.providers.common.io_xcom import compat
from airflow.providers.common.io_xcom.reference import row_data

_CLASS_PATH = "airflow.providers.common.io_xcom.inline.Wrapped"
_VERSION = 2
# Airflow's XCom tab shows only a field named ``path`` or ``uri``.
_URI_PREFIX = "data:application/json,"


class Wrapped:
    @staticmethod
    def deserialize(data: dict[str, Any], version: int) -> Any:
        """Return the value itself, also to a process that has another backend."""
        return load({"__classname__": _CLASS_PATH, "__version__": version, "__data__": data})


def wrap(encoded: bytes, notes: Any) -> dict[str, Any]:
    data = {"uri": _URI_PREFIX + encoded.decode(), "notes": notes}
    return {"__classname__": _CLASS_PATH, "__version__": _VERSION, "__data__": data}


def load(row: Any) -> Any:
    data = row_data(row, _CLASS_PATH, _VERSION)
    if data is None:
        return compat.serde().deserialize(row)
    from airflow.providers.common.io_xcom.exact import codec

    return codec.decode_value(data["uri"].removeprefix(_URI_PREFIX), data["notes"], dict)
