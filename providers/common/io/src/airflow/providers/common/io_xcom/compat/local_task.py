"""A running task with no Airflow around it: the task SDK's own objects, and a supervisor that is a dict."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch
from uuid import uuid4

from airflow.sdk import DAG, BaseOperator
from airflow.sdk.exceptions import ErrorType
from airflow.sdk.execution_time import comms, macros, task_runner, xcom
from airflow.sdk.execution_time.context import set_current_context

_ID = "local"


class _Upstream(BaseOperator):
    def __init__(self, item: Any = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)


class _Supervisor:
    """Answers a task's requests about XComs."""

    def __init__(self) -> None:
        self._rows: dict[tuple[str, str, str, str], dict[int, str]] = {}

    def send(self, msg: Any) -> Any:
        answer = getattr(self, f"_{type(msg).__name__}", None)
        if answer is None:
            return comms.ErrorResponse(detail={"message": f"local_run has only XComs, and got {type(msg).__name__}."})
        return answer(msg)

    async def asend(self, msg: Any) -> Any:
        return self.send(msg)

    def _GetVariable(self, msg: Any) -> Any:
        return comms.ErrorResponse(error=ErrorType.VARIABLE_NOT_FOUND, detail={"key": msg.key})

    def _GetConnection(self, msg: Any) -> Any:
        return comms.ErrorResponse(error=ErrorType.CONNECTION_NOT_FOUND, detail={"conn_id": msg.conn_id})

    def _indexes(self, msg: Any) -> dict[int, str]:
        return self._rows.setdefault((msg.dag_id, msg.run_id, msg.task_id, msg.key), {})

    def _SetXCom(self, msg: Any) -> None:
        self._indexes(msg)[_index_in(msg)] = json.dumps(msg.value, allow_nan=False)

    def _DeleteXCom(self, msg: Any) -> None:
        self._indexes(msg).pop(_index_in(msg), None)

    def _GetXCom(self, msg: Any) -> Any:
        return comms.XComResult(key=msg.key, value=json.loads(self._indexes(msg).get(_index_in(msg), "null")))

    def _GetXComSequenceSlice(self, msg: Any) -> Any:
        rows = [json.loads(row) for _, row in sorted(self._indexes(msg).items())]
        return comms.XComSequenceSliceResult(root=rows[msg.start : msg.stop : msg.step])

    def _GetXComSequenceItem(self, msg: Any) -> Any:
        try:
            return comms.XComSequenceIndexResult(root=json.loads(sorted(self._indexes(msg).items())[msg.offset][1]))
        except IndexError:
            return comms.ErrorResponse(error=ErrorType.XCOM_NOT_FOUND)

    def _GetXComCount(self, msg: Any) -> Any:
        return comms.XComCountResponse(len=len(self._indexes(msg)))

    def _GetTaskStates(self, msg: Any) -> Any:
        states = {
            task_id if index < 0 else f"{task_id}_{index}": "success"
            for (dag_id, _, task_id, _), indexes in self._rows.items()
            if dag_id == msg.dag_id and task_id in msg.task_ids
            for index in indexes
        }
        return comms.TaskStatesResult(task_states=dict.fromkeys(msg.run_ids, states))


def _index_in(msg: Any) -> int:
    return -1 if msg.map_index is None else int(msg.map_index)


class _StateStore(dict[str, Any]):
    def set(self, key: str, value: Any, **_: Any) -> None:
        self[key] = value

    def delete(self, key: str) -> None:
        self.pop(key, None)


@contextmanager
def running_task(backend: type, own_macros: Any) -> Iterator[Any]:
    """Yield the context of a task that uses this XCom backend."""
    dag, now = DAG(_ID), datetime.now(UTC)
    task = BaseOperator(task_id=_ID, dag=dag)
    ti = task_runner.RuntimeTaskInstance.model_construct(
        id=uuid4(), dag_id=_ID, run_id=_ID, task_id=_ID, map_index=-1, try_number=1, max_tries=0, task=task
    )
    context: Any = {
        "dag": dag,
        "ds": f"{now:%Y-%m-%d}",
        "logical_date": now,
        "macros": SimpleNamespace(**vars(macros) | {"common_io": own_macros}),
        "params": {},
        "run_id": _ID,
        "task": task,
        "task_instance": ti,
        "task_state_store": _StateStore(),
        "ti": ti,
    }
    with ExitStack() as stack:
        stack.enter_context(patch.object(task_runner, "SUPERVISOR_COMMS", _Supervisor(), create=True))
        for module in (xcom, task_runner):
            stack.enter_context(patch.object(module, "XCom", backend))
        yield stack.enter_context(set_current_context(context))


def add_upstream(task: Any, task_id: str, *, is_mapped: bool) -> None:
    """Lookups go by the Dag: a mapped task stands for a list, whatever its length."""
    known = task.dag.task_dict.get(task_id)
    if known is None and is_mapped:
        _Upstream.partial(task_id=task_id, dag=task.dag).expand(item=[None]) >> task
    elif known is None:
        _Upstream(task_id=task_id, dag=task.dag) >> task
    elif known.is_mapped != is_mapped:
        raise ValueError(
            f"Task {task_id!r} was pushed both with and without a map_index. A task is mapped or it is not."
        )


def forget_settings(conf: Any) -> None:
    getattr(conf, "invalidate_cache", lambda: None)()
