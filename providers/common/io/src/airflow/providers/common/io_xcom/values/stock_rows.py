"""Rows that the stock backend wrote: a bare URL, which only its shape tells from a user's text."""

from __future__ import annotations

import re

from airflow.providers.common.io_xcom.errors import XComFileError
from airflow.providers.common.io_xcom.reference import Reference
from airflow.providers.common.io_xcom.settings import COMPRESSION_BY_SUFFIX, Location, settings

UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_SUFFIX = rf"(?:\.(?P<suffix>{'|'.join(COMPRESSION_BY_SUFFIX)}))?"
# Airflow 3.4 names a file by task instance and key, and earlier versions by a random id.
_ENDING = re.compile(rf"/(?:(?P<keyed>(?:ti|write)-{UUID}/[^/]+\.json)|{UUID}){_SUFFIX}\Z")
_GENERATED_RUN_ID = re.compile(r"/(?:manual|scheduled|backfill|(?:asset|dataset)_triggered)__[^/]+/[^/]+/[^/]+\Z")
_MAX_URL = 4096


def is_stock_name(name: str) -> bool:
    """Tell whether a name below the base path has the stock backend's layout."""
    return name.count("/") >= 3 and _ENDING.search(name) is not None


def looks_like_reference(text: str) -> bool:
    return len(text) < _MAX_URL and "://" in text and is_stock_name(text.partition("://")[2])


def reference_from(row: str) -> Reference | None:
    """Return the file that a text row stands for, or None when the text is the value."""
    location = Location.parse(row) if looks_like_reference(row) else None
    ending = _ENDING.search(row) if location else None
    if location is None or ending is None:
        return None
    base = settings().base
    if base and (name := base.name_of(location.url)) and is_stock_name(name):
        return Reference(
            path=location.url,
            conn_id=base.conn_id,
            xcom="An XCom written by the stock backend",
            format="json",
            reader="stock",
            compression=COMPRESSION_BY_SUFFIX.get(ending["suffix"]),
        )
    if location.scheme not in ("http", "https") and (ending["keyed"] or _names_a_run(row)):
        # Anyone who can write a text row could forge this, so we do not follow it out of the base path.
        raise XComFileError(
            f"An XCom written by the stock backend is in the file {location.url}, which is outside"
            f" [common.io] xcom_objectstorage_path ({base.url if base else 'not set'})."
            " Restore that setting, or clear the task that pushed it."
        )
    return None


def _names_a_run(url: str) -> bool:
    from airflow.sdk import get_current_context

    if _GENERATED_RUN_ID.search(url):
        return True
    try:
        ti = get_current_context()["ti"]
    except RuntimeError:
        return False
    return f"/{ti.dag_id}/{ti.run_id}/" in url
