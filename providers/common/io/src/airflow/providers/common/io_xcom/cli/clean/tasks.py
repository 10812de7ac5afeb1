"""Which tasks may still write, or still need files that no row refers to."""

from __future__ import annotations

from collections.abc import Iterator

import sqlalchemy as sa

from airflow.providers.common.io_xcom.cli import database
from airflow.providers.common.io_xcom.compat.database import is_current_attempt
from airflow.providers.common.io_xcom.storage.names import folder_of, safe

# Any other state counts as unfinished, also one that a later Airflow adds.
_FINISHED = ("success", "failed", "skipped", "upstream_failed", "removed")
_EXECUTING = ("running", "restarting", "deferred")


def unfinished_folders() -> Iterator[str]:
    """Yield the folder of each unfinished task instance, as we name it and as the stock backend does."""
    ti = database.table("task_instance")
    unfinished = sa.or_(ti.c.state.is_(None), ti.c.state.not_in(_FINISHED))
    query = sa.select(ti.c.dag_id, ti.c.run_id, ti.c.task_id).where(unfinished, is_current_attempt(ti))
    for ids in database.fetch(query):
        yield folder_of(*ids)
        yield "/".join(ids)


def executing_since() -> float | None:
    """Return when the longest-running task started, or None if no task is executing."""
    ti = database.table("task_instance")
    query = sa.select(sa.func.min(ti.c.start_date)).where(ti.c.state.in_(_EXECUTING), is_current_attempt(ti))
    ((start,),) = database.fetch(query)
    return start.timestamp() if start else None


def active_run_folders() -> set[str]:
    """Return the folder of each run that is under way, and of its Dag, in both backends' spellings."""
    ti, run = database.table("task_instance"), database.table("dag_run")
    query = sa.union(
        sa.select(run.c.dag_id, run.c.run_id).where(run.c.state.in_(("queued", "running"))),
        sa.select(ti.c.dag_id, ti.c.run_id).where(ti.c.state.in_(_EXECUTING)),
    )
    return {
        folder
        for dag_id, run_id in database.fetch(query)
        for folder in (dag_id, f"{dag_id}/{run_id}", safe(dag_id), f"{safe(dag_id)}/{safe(run_id)}")
    }
