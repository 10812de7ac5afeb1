"""Asking Airflow for the rows of one XCom name: at an index, at every index, or in the latest run that has any."""

from __future__ import annotations

from typing import Any, NamedTuple

from airflow.providers.common.io_xcom import compat
from airflow.providers.common.io_xcom.compat import RawRows, lookups
from airflow.providers.common.io_xcom.reference import XComId


class Found(NamedTuple):
    xcom: XComId
    row: Any
    """None when there is no such XCom."""
    state: str | None = None


def every_index(xcom: XComId) -> list[Found]:
    """Return an entry for each index of a task, in order. It takes two requests unless there are gaps."""
    rows = all_rows(xcom)
    states = lookups.states_by_index(xcom.dag_id, xcom.run_id, xcom.task_id)
    live = sorted(index for index, state in states.items() if state != "removed")
    if live == [-1] and not rows and states[-1] == "skipped":
        # A mapping over nothing leaves one skipped placeholder.
        return []
    if len(rows) > len(states):
        # The task is in a loop, and the states are those of its last iteration.
        return numbered(xcom, rows)
    if not rows or len(rows) == len(live) == len(states):
        rows = rows or [None] * len(live)
        return [Found(xcom._replace(map_index=n), row, states[n]) for n, row in zip(live, rows, strict=True)]
    # A slice does not say which indexes it holds.
    return [fetch(xcom._replace(map_index=index))._replace(state=states[index]) for index in live]


def numbered(xcom: XComId, iterations: list[Any]) -> list[Found]:
    return [Found(xcom._replace(map_index=number), row) for number, row in enumerate(iterations)]


def _which(xcom: XComId) -> dict[str, Any]:
    compat.require_running_task()
    return {"key": xcom.key, "dag_id": xcom.dag_id, "task_id": xcom.task_id, "run_id": xcom.run_id}


def fetch(xcom: XComId, *, include_prior_dates: bool = False) -> Found:
    index = xcom.map_index if xcom.map_index >= 0 else None
    return Found(xcom, RawRows.get_one(**_which(xcom), map_index=index, include_prior_dates=include_prior_dates))


def all_rows(xcom: XComId) -> list[Any]:
    return RawRows.get_all(**_which(xcom)) or []


def latest(ti: Any, xcom: XComId, *, one: bool) -> list[Found]:
    """Return one index, or all, of the latest run up to this one that has the XCom.

    Airflow's own search mixes the indexes of all runs, and on PostgreSQL prefers any run that has no logical date,
    however old. So it serves only where no run with a logical date has the XCom.
    """

    def in_run(run_id: str) -> list[Found]:
        there = xcom._replace(run_id=run_id)
        # A mapped task that reads its own last output must not find the indexes that have just ended.
        if there[:3] == (ti.dag_id, ti.run_id, ti.task_id):
            return []
        found = [fetch(there)] if one else every_index(there) if lookups.has_rows(**_which(there)) else []
        return found if any(entry.row is not None for entry in found) else []

    if found := in_run(xcom.run_id):
        return found
    date = ti.get_template_context().get("logical_date") if xcom.run_id == ti.run_id else None
    if date is None and not one:
        raise ValueError(
            f"Task {xcom.task_id!r} is mapped or in another Dag, so include_prior_dates needs a logical date to find"
            f" its earlier runs by, and has none for run {xcom.run_id!r}. Pass an earlier run_id, or a map_index."
        )
    for run_id in lookups.runs_until(xcom.dag_id, date) if date else ():
        if not lookups.has_rows(**_which(xcom._replace(run_id=run_id)), include_prior_dates=True):
            break
        if run_id != xcom.run_id and (found := in_run(run_id)):
            return found
    return [fetch(xcom, include_prior_dates=True) if one else Found(xcom, None)]
