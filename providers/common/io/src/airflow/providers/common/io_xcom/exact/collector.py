"""Keeps the garbage collector from walking a value again and again while it is built."""

from __future__ import annotations

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_MANY_OBJECTS = 50_000
# Python 3.12 counts a few hundred objects of its own as frozen.
_IMMORTAL_OBJECTS = 1000
# The number of full collections that there had been at the last promotion.
_promoted_after = -1
_this_thread = threading.local()


@contextmanager
def collector_paused() -> Iterator[None]:
    """New containers would set off collections that visit all earlier ones, and free none."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    _this_thread.has_paused = True
    try:
        yield
        _promote_if_many()
    finally:
        _this_thread.has_paused = False
        gc.enable()


@contextmanager
def collector_resumed() -> Iterator[None]:
    """Interrupt our own pause for the user's code, which may run long and leave cycles."""
    if not getattr(_this_thread, "has_paused", False):
        yield
        return
    _this_thread.has_paused = False
    gc.enable()
    try:
        yield
    finally:
        gc.disable()
        _this_thread.has_paused = True


def _promote_if_many() -> None:
    """Move the new objects to the oldest generation at once, sparing the two collections that would do so."""
    global _promoted_after
    # Promoted objects do not count towards a full collection, so a loop of pulls must not put one off for ever.
    if gc.get_count()[0] < _MANY_OBJECTS or (full_collections := gc.get_stats()[-1]["collections"]) <= _promoted_after:
        return
    _promoted_after = full_collections
    if gc.get_freeze_count() > _IMMORTAL_OBJECTS:
        # Airflow froze its heap to share it between workers, and unfreeze would thaw that too.
        gc.collect(1)
    else:
        gc.freeze()
        gc.unfreeze()
