"""Takes an iterator's items in batches, each item as it was when it was yielded.

An iterator may go on to change what it has yielded: one reused dict, or a group of ``itertools.groupby``. So
each item leaves a quick fingerprint as it comes, and a batch is good only if they all still hold.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import msgspec

from airflow.providers.common.io_xcom.errors import UnstorableValueError
from airflow.providers.common.io_xcom.exact import state
from airflow.providers.common.io_xcom.exact.columns import Column

_TRIAL_ITEMS = 8
# These run no code between items.
_INERT: tuple[type, ...] = (Sequence, type(iter([])), type(iter(())))


def _stand_in(value: Any) -> Any:
    if hasattr(type(value), "__pydantic_fields_set__"):
        return list(value)
    cls: Any = type(value)
    if cls.__hash__ is object.__hash__:
        raise TypeError("Its contents do not show.")
    return hash(value)


_encode = msgspec.msgpack.Encoder(enc_hook=_stand_in).encode
_NO_FINGERPRINT = (TypeError, ValueError, OverflowError, RecursionError)


def _fingerprint(value: Any) -> bytes | None:
    try:
        return _encode(value)
    except _NO_FINGERPRINT:
        return None


def _close_look(value: Any) -> int:
    """Too slow for every item, but it also sees attributes that are not fields."""
    quick = _fingerprint(value)
    return hash((quick, quick and state.pickled(value)))


class Watched:
    """The caller must be done with one batch before it takes the next.

    The first items come singly, and so do all those of an iterator that is then seen to change them. An item
    with no fingerprint, such as one that holds a frame or another iterator, is the last of its batch.
    """

    def __init__(self, items: Iterable[Any]) -> None:
        self._items: Iterator[Any] = iter(items)
        self._is_inert = isinstance(items, _INERT)
        self._taken, self._trials_left = 0, _TRIAL_ITEMS
        self._previous: tuple[Column, int] | None = None
        self._reuses = False

    def take(self, size: int) -> Column:
        """Return up to ``size`` items, and none only at the end."""
        if self._is_inert or self._reuses or size == 1:
            batch, self._previous = list(islice(self._items, size if self._is_inert else 1)), None
        elif self._trials_left:
            batch = self._take_on_trial()
        else:
            batch, self._previous = self._take_checked(size), None
        self._taken += len(batch)
        return batch

    def _take_on_trial(self) -> Column:
        batch = list(islice(self._items, 1))
        self._reuses = self._previous is not None and _close_look(self._previous[0]) != self._previous[1]
        self._previous = (batch, _close_look(batch))
        self._trials_left -= 1
        return batch

    def _take_checked(self, size: int) -> Column:
        batch, fingerprints = [], []
        for item in islice(self._items, size):
            batch.append(item)
            try:
                fingerprints.append(_encode(item))
            except _NO_FINGERPRINT:
                break
        watched = batch[: len(fingerprints)]
        # An array is a header and then its items, so one call checks them all.
        if not (_fingerprint(watched) or b"").endswith(b"".join(fingerprints)):
            changed = next(n for n, item in enumerate(watched) if _fingerprint(item) != fingerprints[n])
            raise UnstorableValueError(
                f"item[{self._taken + changed}] changed after the iterator had yielded it."
                " Yield copy.deepcopy(item), or leave it as it is."
            )
        return batch
