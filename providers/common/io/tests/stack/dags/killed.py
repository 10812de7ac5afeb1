"""Extracts whose tries are killed, one after another, at the moments that ``stack.kills`` plans."""

import itertools
import os
import sys
from datetime import timedelta

from airflow.sdk import DAG, task

from airflow.providers.common.io_xcom import resumable
from stack import kills
from stack.journal import Journal


def kill_around(state, method, event, current):
    """Give a method of Airflow's task state store a moment on either side."""
    original = getattr(state, method)

    def wrapped(*args):
        stored = [entry[1] for entry in current.journal.events() if entry[0] == "stored"]
        page = max(stored, default=0) + 1 if method == "set" else 0
        current.reach(f"before {event}", page)
        original(*args)
        current.reach(f"after {event}", page)

    setattr(state, method, wrapped)


def kill_after_calls(current):
    calls = itertools.count()
    sys.setprofile(lambda *_: next(calls) == current.kill.calls and current.reach(*current.kill[:2]))


@task(retries=15, retry_delay=timedelta(0))
def extract(format, pages, ti=None, task_state_store=None):
    Journal(f"kills {ti.task_id}").add("try", ti.try_number, os.getpid())
    current = kills.Try(ti.task_id)
    kill_around(task_state_store, "set", "a checkpoint is written", current)
    kill_around(task_state_store, "delete", "the checkpoint is deleted", current)

    def fetch(cursor):
        page = cursor or 1
        # The count of calls may not have run out within its own page.
        current.reach("anywhere", page - 1)
        current.journal.add("fetched", page)
        current.reach("fetching", page)
        first = (page - 1) * kills.ROWS_PER_PAGE
        rows = [{"id": n, "text": kills.PADDING} for n in range(first, first + kills.ROWS_PER_PAGE)]
        if current.kill[:2] == ("anywhere", page):
            kill_after_calls(current)
        return rows, page + 1 if page < pages else None

    return resumable(fetch, format=format)


with DAG("killed"):
    for name in ("jsonl", "parquet"):
        extract.override(task_id=name)(name, kills.PAGES)
    extract.override(task_id="finished")("jsonl", 3)
