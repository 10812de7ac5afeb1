"""What it means to push an iterator again: the items of its earlier file, new ones, or a refusal."""

from __future__ import annotations

import gc
import inspect
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from airflow.providers.common.io_xcom.errors import UnstorableValueError
from airflow.providers.common.io_xcom.formats.base import instance_of
from airflow.providers.common.io_xcom.reference import Reference, XComId

_is_batch_reader = instance_of("pyarrow", "RecordBatchReader")


class _Push(NamedTuple):
    iterator: Any
    """Holding on to it keeps its id from being reused."""
    xcom: XComId
    reference: Reference | None
    """None until the push has succeeded."""


_pushes: dict[int, _Push] = {}


def remember(iterator: Any, xcom: XComId, reference: Reference | None) -> None:
    _pushes[id(iterator)] = _Push(iterator, xcom, reference)


def items_or_file(iterator: Any, xcom: XComId, whole: Any) -> Any:
    """Return the items to write, or the ``Reference`` of the file that has them. ``whole`` is the XCom's value."""
    earlier = _pushes.get(id(iterator))
    if earlier is None and not (inspect.isgenerator(iterator) and iterator.gi_frame is None):
        return iterator
    if earlier and earlier.reference:
        if _cannot_refill(iterator):
            return earlier.reference
        if first := list(islice(iterator, 1)):
            return chain(first, iterator)
        # With multiple_outputs, Airflow pushes each item under its key, and then the whole dict.
        if xcom.key == "return_value" and type(whole) is dict and whole.get(earlier.xcom.key) is iterator:
            return earlier.reference
    # A database cursor holds the result of its latest query, which may have no rows.
    if hasattr(iterator, "execute") and hasattr(iterator, "fetchone"):
        return iterator
    raise UnstorableValueError("value is an iterator that is already used up. Push a new one, or a list.")


def _cannot_refill(iterator: Any) -> bool:
    """Python's own iterators stay empty, unless they draw on one that does not, as ``map`` over a cursor does."""
    if inspect.isgenerator(iterator) or _is_batch_reader(iterator):
        return True
    sources = (held for held in gc.get_referents(iterator) if isinstance(held, Iterator | tuple))
    inner = chain.from_iterable(held if type(held) is tuple else [held] for held in sources)
    is_pythons_own = type(iterator).__module__ in ("builtins", "itertools")
    return is_pythons_own and all(_cannot_refill(held) for held in inner if isinstance(held, Iterator))
