"""Keeps the garbage collector from walking a value again and again while it is built."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_MANY_OBJECTS = 50_000
# The number of full collections that there had been at the last promotion.
_promoted_after = -1


@contextmanager
def collector_paused() -> Iterator[None]:
    """New containers would set off collections that visit all earlier ones, and free none."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
        _promote_if_many()
    finally:
        gc.enable()


def _promote_if_many() -> None:
    """Move the new objects to the oldest generation at once, sparing the two collections that would do so."""
    global _promoted_after
    if (new := gc.get_count()[0]) < _MANY_OBJECTS:
        return
    # Promoted objects do not count towards a full collection, so a loop of pulls must not put one off for ever.
    full_collections = gc.get_stats()[-1]["collections"]
    # This also thaws what Airflow froze to share memory, which is worth it only for a larger value.
    if full_collections > _promoted_after and new > gc.get_freeze_count():
        _promoted_after = full_collections
        gc.freeze()
        gc.unfreeze()
