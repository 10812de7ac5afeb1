"""Timing an action, and running it in a process of its own."""

import ctypes
import gc
import mmap
import multiprocessing
import os
import re
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float
    """Peak resident memory, above what the process held before."""


def _kilobytes(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def _touch_free_memory(megabytes):
    """A virtual machine hands idle pages back to its host, and whoever used them next would pay for that."""
    with mmap.mmap(-1, int(megabytes + 1) * 2**20, flags=mmap.MAP_PRIVATE) as pages:
        pages.madvise(mmap.MADV_HUGEPAGE)
        pages[:: mmap.PAGESIZE] = bytes(len(pages) // mmap.PAGESIZE)


def once(action, needed_megabytes=0):
    """Return the action's cost and its result."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    if needed_megabytes > 10:
        _touch_free_memory(2 * needed_megabytes)
    # This resets the peak.
    Path("/proc/self/clear_refs").write_text("5")
    before, cpu, wall = _kilobytes("VmRSS"), time.process_time(), time.perf_counter()
    result = action()
    cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    return Cost(cpu, wall, (_kilobytes("VmHWM") - before) / 1024), result


def least(costs):
    """Other work on the machine only ever adds, so take the least time, and the most memory."""
    cpu, wall, megabytes = zip(*costs, strict=True)
    return Cost(min(cpu), min(wall), max(megabytes))


def best(action, rounds=3):
    return least([once(action)[0] for _ in range(rounds)])


def _set_environment(env):
    os.environ.update(env)


def in_fresh_process(env, function, *arguments):
    """Airflow reads its settings once, and memory that one case frees would hide the next one's."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, _set_environment, (env,)) as pool:
        return pool.submit(function, *arguments).result()
