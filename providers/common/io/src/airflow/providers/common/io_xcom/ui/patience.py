"""Waits for the store in threads of our own, so that one that hangs holds up nothing else of the API server."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

THREADS = 16

_threads = ThreadPoolExecutor(THREADS, thread_name_prefix="xcom-files")


class SilentStoreError(Exception):
    """The store did not answer in time."""


async def patiently(work: Callable[[], T], seconds: int) -> T:
    try:
        return await asyncio.wait_for(asyncio.wrap_future(_threads.submit(work)), seconds)
    except TimeoutError:
        raise SilentStoreError(
            f"The store of XCom files did not answer the API server within {seconds} s."
            " Try again, or check that the API server can reach it."
        ) from None
