"""From a row to the path or URL that an engine takes."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import timedelta
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from airflow.providers.common.io_xcom import compat, inline
from airflow.providers.common.io_xcom.handoff.lookup import Found, Lookup
from airflow.providers.common.io_xcom.handoff.masking import mask
from airflow.providers.common.io_xcom.reference import OUR_BACKEND, Reference, XComId
from airflow.providers.common.io_xcom.settings import settings
from airflow.providers.common.io_xcom.storage.connections import engine_url, locate, store_of
from airflow.providers.common.io_xcom.values.rows import reference_in
from airflow.providers.common.io_xcom.values.running import STOCK_BACKEND, configured_backends, own_xcom

if TYPE_CHECKING:
    from airflow.providers.common.io_xcom.tables.pieces import Copy
    from airflow.providers.common.io_xcom.values.writer import Writer

# The longest that S3, Azure and Google allow.
_MAX_EXPIRY = timedelta(days=7)
_SECRET_PARAMETER = re.compile(r"(?:^|&)[^&=]*(?:signature|sig|token)=([^&]+)", re.IGNORECASE)
# The stock backend puts ids in names as they are. Quotes, SQL, shells and globs leave these alone.
_HARMLESS_NAME = re.compile(r"[\w./:+%~@,-]*")


def require_files(lookup: Lookup) -> Lookup:
    if not _backend_keeps_files():
        raise TypeError(
            f"XCom {lookup.xcom.key!r} of task {lookup.xcom.task_id!r} has no path, because the XCom backend is"
            f" {configured_backends()[0]}, which does not keep values in object storage."
            f" Set [core] xcom_backend = {OUR_BACKEND}"
        )
    return lookup


def _backend_keeps_files() -> bool:
    return not {OUR_BACKEND, STOCK_BACKEND}.isdisjoint(configured_backends())


def as_text(ti: Any, found: Found, *, protocol: bool, materialize: bool) -> str:
    reference = file_of(ti, found, materialize=materialize)
    return engine_url(locate(reference)) if protocol else reference.path.partition("://")[2]


def file_of(ti: Any, found: Found, *, materialize: bool) -> Reference:
    reference = reference_in(found.row)
    if reference and (reference.reader != "stock" or _has_harmless_name(reference)):
        return reference
    if materialize:
        with _copying(ti, found.xcom) as writer:
            return writer.copy(reference) if reference else writer.write(inline.load(found.row))
    if reference:
        raise ValueError(
            f"{found.xcom} is in a file of the stock backend, {reference.path!r}, whose name an engine or shell"
            " would misread. Pass materialize=True for a copy with a safe name."
        )
    raise ValueError(
        f"{found.xcom} is in the database and has no file: {_why_no_file(settings().threshold)}."
        " Pass materialize=True to write one now, or use xcom_table."
    )


def copier(ti: Any) -> Copy | None:
    """Return what writes the copies that a table needs, if there is a store to write to."""

    def copy(xcom: XComId, value: Callable[[], Any]) -> Reference:
        from airflow.providers.common.io_xcom.formats import raw

        with _copying(ti, xcom) as writer:
            if isinstance(rows := value(), bytes):
                return writer.create(raw.BYTES, lambda file: raw.BYTES.write(rows, file, writer.attach), None, ".json")
            return writer.write(rows)

    return copy if _backend_keeps_files() and settings().base else None


def _copying(ti: Any, xcom: XComId) -> AbstractContextManager[Writer]:
    from airflow.providers.common.io_xcom.values.writer import writing

    return writing(own_xcom(f"{xcom.task_id}.{xcom.key}", ti), role="copy")


def _why_no_file(threshold: int) -> str:
    setting = "[common.io] xcom_objectstorage_threshold"
    if threshold == 0:
        return f"it was written around the backend, or before {setting} was 0"
    cause = f"it is smaller than {setting} ({threshold} bytes)" if threshold > 0 else f"{setting} is {threshold}"
    return f"{cause}, and at 0 every value gets a file"


def _has_harmless_name(reference: Reference) -> bool:
    name = settings().require_base().name_of(reference.path) or ""
    return _HARMLESS_NAME.fullmatch(name) is not None and "::" not in name


def signed_url(reference: Reference, expires: int | timedelta) -> str:
    lifetime = expires if isinstance(expires, timedelta) else timedelta(seconds=int(expires))
    if not timedelta(seconds=1) <= lifetime <= _MAX_EXPIRY:
        raise ValueError(f"expires is {expires!r}. Give seconds or a timedelta, from one second to seven days.")
    location = locate(reference)
    store = store_of(location)
    try:
        url = store.sign(location.url, int(lifetime.total_seconds()))
    except ValueError as error:
        raise ValueError(
            f"{reference.xcom} is at {reference.path}, and has no signed URL: {error}. Use xcom_path."
        ) from error
    # Airflow 3.0 masks nothing in the rendered fields that it stores.
    compat.require_airflow((3, 1), "xcom_url, whose signature must stay out of the database,")
    for secret in _SECRET_PARAMETER.findall(urlsplit(url).query):
        mask(secret)
    return url
