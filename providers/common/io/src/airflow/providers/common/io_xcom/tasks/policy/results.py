"""A task's result: generators run inside the task, large items are stored once, and the log shows no cells."""

from __future__ import annotations

import inspect
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from contextlib import ExitStack
from typing import Any

from airflow.providers.common.io_xcom.compat import policy as internals
from airflow.providers.common.io_xcom.reference import Reference, XComId
from airflow.providers.common.io_xcom.settings import settings
from airflow.providers.common.io_xcom.tasks.policy.summary import summarise
from airflow.providers.common.io_xcom.values import push, watching

_RETURN_KEY = "return_value"


def watch(task: Any, files_read: list[Reference]) -> None:
    watching.handle_pushes(None)
    internals.around_execute(task, _Result(task, files_read).execute)


class _Result:
    def __init__(self, task: Any, files_read: list[Reference]) -> None:
        self._task, self._files_read = task, files_read
        self._log = _HoldingLog(task.log)
        self._while_executing = ExitStack()
        self._context: Any = None
        self._value: Any = None
        self._items: dict[str, Any] = {}
        self._whole: dict[str, Any] = {}

    def execute(self, execute: Callable[..., Any], context: Any, **kwargs: Any) -> Any:
        self._context = context
        internals.around_callable(self._task, self._await if internals.is_async(self._task) else self._call)
        try:
            with self._while_executing:
                value = execute(context=context, **kwargs)
        except BaseException:
            # A branch ends its task with an exception, and its result is not pushed.
            self._log.release()
            raise
        if value is None or not self._task.do_xcom_push:
            self._log.release()
            return value
        self._value = self._with_generators_stored(value)
        if self._log.is_holding or self._task.multiple_outputs:
            watching.handle_pushes(self._push)
        return self._value

    def _call(self, call: Callable[[], Any]) -> Any:
        if internals.runs_in_another_interpreter(self._task):
            from airflow.providers.common.io_xcom.tasks.policy.interpreter import handing_over

            with handing_over(self._files_read):
                return self._returned(call())
        if _yields(self._task.python_callable) and self._keeps_what_it_yields():
            from airflow.providers.common.io_xcom.tasks.policy.generators import run_yielding

            return self._returned(run_yielding(self._task, self._context))
        return self._returned(call())

    async def _await(self, call: Callable[[], Awaitable[Any]]) -> Any:
        return self._returned(await call())

    def _keeps_what_it_yields(self) -> bool:
        task = self._task
        wants_other_result = task.multiple_outputs or getattr(task, "inherits_from_skipmixin", False)
        return task.do_xcom_push and not wants_other_result and settings().base is not None

    def _returned(self, value: Any) -> Any:
        if value is not None and self._task.do_xcom_push and not push.plainly_small(value, settings().threshold):
            self._log.hold_lines_about(value)
            self._while_executing.callback(internals.replace_log(self._task, self._log))
        return value

    def _with_generators_stored(self, value: Any) -> Any:
        has_outputs = self._task.multiple_outputs and type(value) is dict
        if not any(
            isinstance(each, Iterator | AsyncGenerator) for each in (value.values() if has_outputs else [value])
        ):
            return value
        from airflow.providers.common.io_xcom.tasks.policy.generators import stored

        if not has_outputs:
            return stored(self._task, self._context, value)
        # One iterator under two keys can be read only once.
        distinct = {id(each): each for each in value.values()}
        handles = {identity: stored(self._task, self._context, each) for identity, each in distinct.items()}
        return {key: handles[id(each)] for key, each in value.items()}

    def _push(self, store: watching.Push, xcom: XComId, value: Any) -> Any:
        if xcom.task_id != self._task.task_id:
            return store(xcom, value)
        is_whole = xcom.key == _RETURN_KEY and value is self._value
        if self._task.multiple_outputs and type(self._value) is dict:
            if is_whole:
                value = self._whole or value
            elif xcom.key in self._value and value is self._value[xcom.key] and not _is_in_task():
                value = self._stored_item(xcom)
        row = store(xcom, value)
        if is_whole:
            watching.handle_pushes(None)
            reference = Reference.from_row(row)
            self._log.release(summarise([reference]) if reference else None)
        return row

    def _stored_item(self, xcom: XComId) -> Any:
        from airflow.providers.common.io_xcom.tasks.policy.outputs import stored_outputs

        # Only at the first push has post_execute had its say about the result.
        if not self._items:
            self._items, self._whole = stored_outputs(xcom, self._value)
        return self._items[xcom.key]


def _yields(function: Any) -> bool:
    return inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)


def _is_in_task() -> bool:
    """Airflow pushes a task's result after its context has ended."""
    from airflow.sdk import get_current_context

    try:
        return bool(get_current_context())
    except RuntimeError:
        return False


class _HoldingLog:
    """Keeps back the lines that would show a value, until its push has told whether it is in a file."""

    def __init__(self, log: Any) -> None:
        self._log = log
        self._value: Any = None
        self._held: list[str] = []

    def __getattr__(self, name: str) -> Any:
        return getattr(self._log, name)

    @property
    def is_holding(self) -> bool:
        return bool(self._held)

    def hold_lines_about(self, value: Any) -> None:
        self._value = value

    def info(self, message: str, *args: Any, **kwargs: Any) -> None:
        if len(args) == 1 and args[0] is self._value:
            self._held.append(message)
        else:
            self._log.info(message, *args, **kwargs)

    def release(self, summary: str | None = None) -> None:
        while self._held:
            self._log.info(self._held.pop(0), summary or self._value)
