"""Opens a store with its Airflow connection, and never with anyone else's credentials."""

from __future__ import annotations

import re
import threading
from typing import TYPE_CHECKING, Any, cast

from airflow.providers.common.io_xcom import compat
from airflow.providers.common.io_xcom.compat.event_loop import off_the_loop
from airflow.providers.common.io_xcom.compat.filesystems import attached
from airflow.providers.common.io_xcom.errors import SettingError
from airflow.providers.common.io_xcom.reference import Reference
from airflow.providers.common.io_xcom.settings import Location, settings

if TYPE_CHECKING:
    from airflow.sdk import ObjectStoragePath

    from airflow.providers.common.io_xcom.storage.stores.azure import Azure
    from airflow.providers.common.io_xcom.storage.stores.base import Store

_opened: dict[tuple[str, str | None], Store] = {}
_found: set[str | None] = set()
# Overlapped reads must not each ask the supervisor for the connection: older ones take one request at a time.
_opening = threading.Lock()


def locate(reference: Reference) -> Location:
    """Below the base path the configured connection applies, so that it can be renamed."""
    base = settings().base
    return Location(reference.path, base.conn_id if base and base.name_of(reference.path) else reference.conn_id)


def store_of(location: Location) -> Store:
    """Each is opened once in a process."""
    if store := _opened.get((location.scheme, location.conn_id)):
        return store
    if location.scheme == "file":
        return _open_once(location)
    # Airflow opens S3 with asyncio.run, which cannot be called on an event loop.
    return off_the_loop(lambda: _open_once(location), first=lambda: _load_connection(location))


def resolve(location: Location) -> tuple[Any, str]:
    """Return the fsspec filesystem, and the path as it spells it."""
    store = store_of(location)
    return store.fs, store.path(location.url)


def engine_url(location: Location) -> str:
    """Return the URL as engines take it. With ``abfss://``, Spark needs the account in it, which takes no request."""
    if location.scheme != "abfss":
        return location.url
    container, _, key = location.path.partition("/")
    return f"abfss://{container}@{cast('Azure', store_of(location)).account_host()}/{key}"


def stored_url(url: str) -> str:
    """Undo ``engine_url``."""
    return re.sub(r"^(abfss?://[^/@]+)@[^/]+\.(?:dfs|blob)\.[^/]+", r"\1", url)


def object_storage_path(location: Location) -> ObjectStoragePath:
    from airflow.sdk import ObjectStoragePath

    _require_connection(location)
    return ObjectStoragePath(location.url, conn_id=location.conn_id)


def _open_once(location: Location) -> Store:
    from airflow.providers.common.io_xcom.storage.stores import store_for

    key = (location.scheme, location.conn_id)
    with _opening:
        if key not in _opened:
            _opened[key] = store_for(location.scheme, _filesystem(location))
        return _opened[key]


def _filesystem(location: Location) -> Any:
    if location.scheme == "file":
        # Airflow's own lookup would import every cloud provider's client.
        from fsspec.implementations.local import LocalFileSystem

        return LocalFileSystem()
    _require_connection(location)
    try:
        return attached(location.scheme, location.conn_id)
    except ValueError as error:
        raise SettingError(
            f"Cannot open {location.scheme}:// for XCom files: {error}. Check [common.io] xcom_objectstorage_path"
            " and install that store's provider. The extras s3, gcs and azure of airflow-provider-xcom-files bring"
            " s3://, gs:// and abfs://."
        ) from error


def _require_connection(location: Location) -> None:
    # Cloud hooks fall back to the machine's own credentials when a connection is unknown.
    if location.conn_id not in _found:
        _load_connection(location)
        _found.add(location.conn_id)


def _load_connection(location: Location) -> None:
    if location.conn_id is None:
        return
    try:
        compat.get_connection(location.conn_id)
    except Exception as error:
        remedy = "Create it, or correct the name before '@' in [common.io] xcom_objectstorage_path."
        typed = f"{location.scheme}://{location.conn_id}@{location.path}"
        if (short := stored_url(typed)) != typed:
            remedy = (
                "Airflow reads the name before '@' as a connection, not as a container. Write"
                f" {short.replace('://', '://conn_id@', 1)}, and name the account in that connection."
            )
        raise SettingError(
            f"Cannot load the connection {location.conn_id!r} for XCom files: {error}. {remedy}"
        ) from error
