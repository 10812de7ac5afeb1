"""The private names of Airflow's that finding a task's XComs takes."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from airflow.sdk import BaseOperator
from airflow.sdk.definitions.xcom_arg import PlainXComArg

__all__ = ["PlainXComArg", "expanded_arguments", "has_rows", "runs_until", "states_by_index"]


def expanded_arguments(task: Any) -> list[Any]:
    """Return the arguments that a running task, or a group around it, is expanded over."""
    own = task.dag.task_dict.get(task.task_id, task)
    inputs = [group._expand_input for group in own.iter_mapped_task_groups()]
    if not isinstance(own, BaseOperator):
        inputs.append(own._get_specified_expand_input())
    return [value for found in inputs if isinstance(found.value, dict) for value in found.value.values()]


def states_by_index(dag_id: str, run_id: str, task_id: str) -> dict[int, str | None]:
    from airflow.sdk.execution_time.task_runner import RuntimeTaskInstance

    by_run = RuntimeTaskInstance.get_task_states(dag_id=dag_id, task_ids=[task_id], run_ids=[run_id])
    return {int(name[len(task_id) + 1 :] or -1): state for name, state in by_run.get(run_id, {}).items()}


def has_rows(**which: Any) -> bool:
    """Take the arguments of ``BaseXCom.get_all``, and fetch one row at most."""
    return bool(_ask("GetXComSequenceSlice", start=None, stop=1, step=None, **which).root)


def runs_until(dag_id: str, logical_date: datetime) -> Iterator[str]:
    """Yield the ids of the runs up to a logical date, latest first, at one request each."""
    before = logical_date + timedelta.resolution
    while run := _ask("GetPreviousDagRun", dag_id=dag_id, logical_date=before).dag_run:
        yield run.run_id
        before = run.logical_date


def _ask(request: str, **fields: Any) -> Any:
    from airflow.sdk.execution_time import comms, task_runner

    return task_runner.SUPERVISOR_COMMS.send(getattr(comms, request)(**fields))
