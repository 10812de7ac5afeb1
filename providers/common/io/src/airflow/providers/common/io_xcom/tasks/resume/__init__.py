"""``resumable``: a paged extract that a retry carries on.

Each page is stored with the cursor that fetched it and the cursor that follows, so one write both keeps
the rows and records the progress. The task state store holds only the name of those files. A retry walks
the chain from the first page, and fetches whatever is missing, damaged or does not connect.
"""

from __future__ import annotations

import copy
import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from airflow.providers.common.io_xcom import compat
from airflow.providers.common.io_xcom.tasks.resume.checkpoint import Checkpoint
from airflow.providers.common.io_xcom.tasks.resume.pages import Page, Pages
from airflow.providers.common.io_xcom.tasks.storing import format_name, store_for
from airflow.providers.common.io_xcom.values.handles import StoredValue
from airflow.providers.common.io_xcom.values.running import require_our_backend

log = logging.getLogger(__name__)

Fetch = Callable[[Any], tuple[Iterable[Any], Any]]

_LOG_EVERY_SECONDS = 10


def resumable(fetch: Fetch, *, format: str = "jsonl", name: str | None = None) -> StoredValue:
    """Call ``fetch(cursor) -> (rows, next_cursor)`` from None until it gives None, and store all the rows.

    Several extracts in one task are told apart by their order, or by ``name`` if that order can vary.
    """
    compat.require_airflow((3, 3), "resumable, which uses the task state store,")
    compat.require_running_task()
    require_our_backend("resumable")
    format = format_name(format)
    checkpoint = Checkpoint.of_running_task(name, getattr(fetch, "__qualname__", ""))
    result = store_for("resumable", _Extract(fetch, checkpoint).rows(), format)
    checkpoint.finish()
    return result


class _Extract:
    def __init__(self, fetch: Fetch, checkpoint: Checkpoint) -> None:
        self._fetch, self._checkpoint = fetch, checkpoint
        self._pages = Pages(checkpoint.file_name)
        self._count = self._fetched = self._rows = self._bytes = 0
        self._logged_at = time.monotonic()

    def rows(self) -> Iterator[Any]:
        cursor, landmark = None, None
        while True:
            page = self._page(cursor)
            yield from page.rows
            if page.next_cursor is None:
                self._log("Extract finished")
                return
            # Keeping one earlier cursor, renewed at each power of two, finds a cycle of any length.
            if page.next_cursor in (cursor, landmark):
                self._checkpoint.finish()
                raise ValueError(
                    f"The cursor does not advance: page {self._count} gave {page.next_cursor!r}, which has"
                    " already been fetched. Return the next page's cursor, or None after the last page."
                )
            cursor = page.next_cursor
            if self._count & (self._count - 1) == 0:
                landmark = cursor
            if time.monotonic() - self._logged_at >= _LOG_EVERY_SECONDS:
                self._log("Extracting")

    def _page(self, cursor: Any) -> Page:
        number = self._count + 1
        page = self._pages.read(number, cursor) if number <= self._checkpoint.earlier_pages else None
        if page is None:
            if self._checkpoint.earlier_pages and not self._fetched:
                self._log(f"Resuming at page {number}")
            self._checkpoint.reserve(number)
            page = self._pages.write(number, cursor, *self._fetched_page(cursor))
            self._fetched += 1
        self._count, self._rows, self._bytes = number, self._rows + len(page.rows), self._bytes + page.size
        return page

    def _fetched_page(self, cursor: Any) -> tuple[list[Any], Any]:
        # The function may change a dict cursor in place.
        answer = self._fetch(copy.deepcopy(cursor))
        is_pair = isinstance(answer, tuple | list) and len(answer) == 2
        if not is_pair or not isinstance(answer[0], Iterable) or isinstance(answer[0], str | bytes | Mapping):
            raise TypeError(
                "The function given to resumable must return (rows, next_cursor), with a list of rows and None"
                f" as the last cursor. For page {self._count + 1} it returned a {type(answer).__name__}"
                f"{f' that starts with a {type(answer[0]).__name__}' if is_pair else ''}."
            )
        return list(answer[0]), copy.deepcopy(answer[1])

    def _log(self, event: str) -> None:
        self._logged_at = time.monotonic()
        log.info(
            "%s: %d pages (%d from earlier tries), %d rows, %d bytes",
            *(event, self._count, self._count - self._fetched, self._rows, self._bytes),
        )
