"""Opens a store with its Airflow connection, and never with anyone else's credentials."""

from __future__ import annotations

import threading
from functools import cache
from typing import TYPE_CHECKING, Any

from airflow.providers.common.io_xcom import compat
from airflow.providers.common.io_xcom.errors import SettingError
from airflow.providers.common.io_xcom.reference import Reference
from airflow.providers.common.io_xcom.settings import Location, settings

if TYPE_CHECKING:
    from airflow.sdk import ObjectStoragePath

_opened: dict[tuple[str, str | None], Any] = {}
# Overlapped reads must not each ask the supervisor for the connection: older ones take one request at a time.
_opening = threading.Lock()


def locate(reference: Reference) -> Location:
    """Below the base path the configured connection applies, so that it can be renamed."""
    base = settings().base
    return Location(reference.path, base.conn_id if base and base.name_of(reference.path) else reference.conn_id)


def filesystem(location: Location) -> Any:
    key = (location.scheme, location.conn_id)
    with _opening:
        if key not in _opened:
            _opened[key] = _open(*key)
        return _opened[key]


def resolve(location: Location) -> tuple[Any, str]:
    """Return the fsspec filesystem, and the path as it spells it."""
    fs = filesystem(location)
    return fs, fs._strip_protocol(location.url)


def is_s3(fs: Any) -> bool:
    return hasattr(fs, "call_s3")


def object_storage_path(location: Location) -> ObjectStoragePath:
    from airflow.sdk import ObjectStoragePath

    _require_connection(location.conn_id)
    return ObjectStoragePath(location.url, conn_id=location.conn_id)


def _open(scheme: str, conn_id: str | None) -> Any:
    if scheme == "file":
        # Airflow's own lookup would import every cloud provider's client.
        from fsspec.implementations.local import LocalFileSystem

        return LocalFileSystem()
    from airflow.sdk.io import attach

    _require_connection(conn_id)
    try:
        return attach(scheme, conn_id).fs
    except ValueError as error:
        raise SettingError(
            f"Cannot open {scheme}:// for XCom files: {error}. Check [common.io] xcom_objectstorage_path and"
            " install that store's provider (for S3, 'airflow-provider-xcom-files[s3]')."
        ) from error


@cache
def _require_connection(conn_id: str | None) -> None:
    # Cloud hooks fall back to the machine's own credentials when a connection is unknown.
    if conn_id is None:
        return
    try:
        compat.get_connection(conn_id)
    except Exception as error:
        raise SettingError(
            f"Cannot load the connection {conn_id!r} for XCom files: {error}. Create it, or correct the name"
            " before '@' in [common.io] xcom_objectstorage_path."
        ) from error
