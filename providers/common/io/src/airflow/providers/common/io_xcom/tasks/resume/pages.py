"""The stored pages of one extract. Each carries its own checksum, since no row refers to it."""

from __future__ import annotations

import json
import logging
import zlib
from typing import Any, NamedTuple

from airflow.providers.common.io_xcom.errors import UnstorableValueError, XComFileError
from airflow.providers.common.io_xcom.exact import codec
from airflow.providers.common.io_xcom.settings import Location, settings
from airflow.providers.common.io_xcom.storage import files
from airflow.providers.common.io_xcom.storage.names import FileName

log = logging.getLogger(__name__)


class Page(NamedTuple):
    rows: list[Any]
    next_cursor: Any
    size: int


class Pages:
    def __init__(self, name: FileName) -> None:
        self._name = name

    def write(self, number: int, cursor: Any, rows: list[Any], next_cursor: Any) -> Page:
        encoding = codec.Encoding()
        try:
            body = b"".join(encoding.value({"cursor": cursor, "rows": rows, "next_cursor": next_cursor}))
        except UnstorableValueError as error:
            raise UnstorableValueError(f"in page {number}, {error}") from error
        content = json.dumps(encoding.notes).encode() + b"\n" + body
        data = b"%08x\n" % zlib.crc32(content) + content
        files.put(self._location(number), f"Page {number} of an extract", data)
        return Page(rows, next_cursor, len(data))

    def read(self, number: int, cursor: Any) -> Page | None:
        """Return the page if it is whole and was fetched with this cursor."""
        try:
            data = files.StoredFile(self._location(number), f"Page {number}", None).read()
        except XComFileError as error:
            # Without the right to list, S3 answers a missing file with a refusal.
            if isinstance(error.__cause__, FileNotFoundError | PermissionError):
                return None
            raise
        checksum, _, content = data.partition(b"\n")
        if checksum != b"%08x" % zlib.crc32(content):
            log.warning("Stored page %d is damaged, and will be fetched again", number)
            return None
        noted, _, body = content.partition(b"\n")
        page = codec.decode_value(body, json.loads(noted), dict)
        return Page(page["rows"], page["next_cursor"], len(data)) if page["cursor"] == cursor else None

    def remove(self, count: int) -> None:
        try:
            files.delete_many(self._location(number) for number in range(1, count + 1))
        except Exception as error:
            log.warning("Could not remove the extract's pages (%s). `airflow xcom-files clean` will.", error)

    def _location(self, number: int) -> Location:
        return settings().require_base().child(self._name._replace(role=f"page{number}", extension=".page"))
