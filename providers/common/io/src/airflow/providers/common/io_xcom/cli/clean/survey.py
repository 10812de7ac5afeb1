"""Decides what may go, and deletes nothing.

The order is what makes it safe: list the files, then read the tasks' states, then read the rows. A listed file's
writer is either still unfinished, which spares its folder, or has finished, so its row is there to be read.
A file that is written after the listing is never considered.
"""

from __future__ import annotations

import math
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from airflow.providers.common.io_xcom.cli import database, listing
from airflow.providers.common.io_xcom.cli.clean import identity, tasks
from airflow.providers.common.io_xcom.cli.clean.identity import Recognised
from airflow.providers.common.io_xcom.cli.clean.ledger import Ledger, Tally, Verdict
from airflow.providers.common.io_xcom.cli.output import with_progress
from airflow.providers.common.io_xcom.settings import settings
from airflow.providers.common.io_xcom.storage.names import UNMARKED, mark_of
from airflow.providers.common.io_xcom.storage.stores.base import Entry

# A callback, or a task that somebody marks as failed, can push although its state is final. Its row gets this
# long to follow its file. It also covers S3's times, which are rounded down to a second.
_SETTLE_SECONDS = 2
# A task can push in another's name, and so outside its own folder. Files this young may be such a push.
_RECENT_SECONDS = 3600


def survey(ledger: Ledger, *, older_than: float, include_unmarked: bool, ignore_archives: bool) -> list[Tally]:
    base = settings().require_base()
    old_before = time.time() - older_than
    # Fail now, and not after a long listing.
    database.require_known_layout(ignore_others=ignore_archives)

    others = _Others()
    entries = with_progress(listing.files_and_uploads(base), "Listed {} files")
    ledger.add_entries(others.sift(entries))
    time.sleep(max(0, ledger.newest(old_before) + _SETTLE_SECONDS - time.time()))

    ledger.add_unfinished(tasks.unfinished_folders())
    since = tasks.executing_since()

    ledger.add_referenced(_identities(database.live_xcom_tables()))
    # Second, since `db clean` may be moving rows from there to here.
    ledger.add_archived(_identities(database.archived_xcom_tables()))

    ledger.judge(
        old_before=old_before,
        quiet_before=math.inf if since is None else max(since - _SETTLE_SECONDS, time.time() - _RECENT_SECONDS),
        include_unmarked=include_unmarked,
        ignore_archives=ignore_archives,
    )
    return sorted(ledger.tallies() + others.tallies())


def _identities(tables: list[Any]) -> Iterator[str]:
    texts = chain.from_iterable(database.texts_like(table, identity.SQL_PATTERNS) for table in tables)
    return chain.from_iterable(map(identity.mentioned_in, with_progress(texts, "Read {} rows")))


class _Others:
    """Counts the files that no option can delete, and keeps them out of the ledger."""

    def __init__(self) -> None:
        self._files: Counter[Verdict] = Counter()
        self._sizes: Counter[Verdict] = Counter()

    def sift(self, entries: Iterable[Entry]) -> Iterator[tuple[Entry, Recognised]]:
        marks = (mark_of(settings().deployment), UNMARKED)
        for entry in entries:
            known = identity.recognise(entry.name)
            if known and known.mark in marks:
                yield entry, known
            else:
                verdict = Verdict.OTHER_DEPLOYMENT if known else Verdict.FOREIGN
                self._files[verdict] += 1
                self._sizes[verdict] += entry.size

    def tallies(self) -> list[Tally]:
        return [Tally(verdict, "", files, self._sizes[verdict]) for verdict, files in self._files.items()]
