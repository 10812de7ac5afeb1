"""When each try of an extract is killed. The task kills itself, or the store's proxy does it mid-request."""

import os
import random
import re
import signal
from typing import NamedTuple

from stack.journal import Journal

PAGES = 70
ROWS_PER_PAGE = 25
# In all, the JSON Lines file is a little over one part of an upload.
PADDING = "x" * 10_000
_PAGES_AFTER_A_CHECKPOINT = (1, 33, 65)


class Kill(NamedTuple):
    moment: str
    page: int = 0
    calls: int = 0
    """For "anywhere": how many function calls after the page was fetched."""


def plan(task_id):
    """Return one kill for each try but the last."""
    if task_id == "finished":
        return [Kill("after the checkpoint is deleted")]
    seeded = random.Random(f"kills {task_id}")
    checkpoints = (1, seeded.choice(_PAGES_AFTER_A_CHECKPOINT[1:]))
    kills = [Kill(f"{side} a checkpoint is written", page) for page in checkpoints for side in ("before", "after")]
    free = [page for page in range(2, PAGES) if not {page, page + 1} & set(_PAGES_AFTER_A_CHECKPOINT)]
    moments = ["fetching", "before a page is stored", *["after a page is stored", "anywhere"] * 2]
    for moment, page in zip(moments, seeded.sample(free, len(moments)), strict=True):
        kills.append(Kill(moment, page, seeded.randrange(1, 2000)))
    return [
        *sorted(kills, key=lambda kill: kill.page),
        Kill("before the result is stored"),
        Kill("reading a page back", seeded.randrange(1, PAGES)),
        Kill("uploading the result"),
        Kill("after the result is stored"),
        Kill("before the checkpoint is deleted"),
    ]


class Try:
    """The latest try of a task, as any process sees it."""

    def __init__(self, task_id, folder=None):
        self.journal = Journal(f"kills {task_id}", folder)
        *_, (_, number, self._pid) = (event for event in self.journal.events() if event[0] == "try")
        self.kill = [*plan(task_id), Kill("never")][number - 1]

    def reach(self, moment, page=0):
        """Kill the task if this is its moment."""
        if is_due := (moment, page) == self.kill[:2]:
            self.journal.add("killed", moment, page)
            os.kill(self._pid, signal.SIGKILL)
        return is_due


def in_the_store(folder):
    """Return a ``refuse`` function for the proxy. A request that it lets pass takes effect after any kill."""

    def on_request(method, url):
        if not (match := re.search(r"/killed/[^/]+/(\w+)/[^?]*?(?:-page(\d+)-\w+\.page|\.jsonl|\.parquet)", url)):
            return None
        current, page = Try(match[1], folder), int(match[2] or 0)
        if method == "GET":
            current.reach("reading a page back", page)
        elif method == "PUT" and page:
            if current.reach("before a page is stored", page):
                return 500
            current.journal.add("stored", page)
            current.reach("after a page is stored", page)
        elif method == "PUT" and current.reach("uploading the result"):
            return 500
        elif (method, "uploadId=" in url) in {("PUT", False), ("POST", True)}:
            if current.reach("before the result is stored"):
                return 500
            current.reach("after the result is stored")
        return None

    return on_request
