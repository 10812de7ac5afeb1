"""Waiting for several requests at once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

_MAX_OVERLAP = 16

T = TypeVar("T")
R = TypeVar("R")


def overlapped(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_MAX_OVERLAP) as pool:
        return list(pool.map(work, items))
