"""Blocking work that asks Airflow for something, called from an async task or a trigger."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar, cast

T = TypeVar("T")


def off_the_loop(work: Callable[[], T], *, first: Callable[[], None]) -> T:
    """Do the work in a thread if this one runs an event loop. ``first`` must make a request as the work does."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        on_loop = False
    else:
        on_loop = True
    if not on_loop:
        return work()
    # A trigger's requests are answered through its loop, and Airflow gives it this way to wait without stopping that.
    if (greenback := sys.modules.get("greenback")) and greenback.has_portal():
        return cast("T", greenback.await_(asyncio.to_thread(work)))
    # If a coroutine is in the middle of a request, Airflow raises here, where the thread would wait for ever.
    first()
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(copy_context().run, work).result()
