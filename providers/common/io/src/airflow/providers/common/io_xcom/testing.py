"""``local_run``: the real backend and macros in a unit test, with no database, server or settings."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

from airflow.providers.common.io_xcom import compat
from airflow.providers.common.io_xcom.backend import XComObjectStorageBackend
from airflow.providers.common.io_xcom.compat import local_task
from airflow.providers.common.io_xcom.handoff.macros import MACROS
from airflow.providers.common.io_xcom.settings import settings
from airflow.providers.common.io_xcom.tasks.policy import generators

__all__ = ["LocalRun", "local_run"]


@contextmanager
def local_run(*, threshold: int = 0, path: str | os.PathLike[str] | None = None) -> Iterator[LocalRun]:
    """Be a running task, whose XCom files go to ``path``, or to a temporary folder that is removed afterwards."""
    with ExitStack() as stack:
        base = os.fspath(path or stack.enter_context(TemporaryDirectory(prefix="xcom-files-")))
        options = {"PATH": base if "://" in base else f"file://{Path(base).absolute()}", "THRESHOLD": str(threshold)}
        stack.callback(_forget_settings)
        for name, value in options.items():
            stack.enter_context(_variable(f"AIRFLOW__COMMON_IO__XCOM_OBJECTSTORAGE_{name}", value))
        _forget_settings()
        macros = SimpleNamespace(**{macro.__name__: macro for macro in MACROS})
        yield LocalRun(stack.enter_context(local_task.running_task(XComObjectStorageBackend, macros)))


class LocalRun:
    """One Dag run, seen from a task that is downstream of all that is pushed."""

    def __init__(self, context: Any) -> None:
        self.context = context
        """What ``get_current_context()`` gives. Add to it whatever else a function reads there."""
        self.ti = context["ti"]

    def push(self, task_id: str, value: Any, *, key: str = "return_value", map_index: int | None = None) -> None:
        """Store a value as if that task had returned it."""
        index = -1 if map_index is None else map_index
        local_task.add_upstream(self.ti.task, task_id, is_mapped=index >= 0)
        value = generators.stored(self.ti.task, self.context, value)
        if value is not None:
            XComObjectStorageBackend.set(key, value, **self._ids(task_id), map_index=index)

    def pull(self, task_id: str, *, key: str = "return_value", map_index: int | None = None) -> Any:
        """Return what a downstream task would get: for a mapped task, the list of all its indexes."""
        tasks = self.ti.task.dag.task_dict
        if task_id not in tasks:
            pushed = ", ".join(repr(name) for name in tasks if name != self.ti.task_id) or "nothing"
            raise LookupError(f"Nothing was pushed for task {task_id!r}. This run has {pushed}.")
        if tasks[task_id].is_mapped and map_index is None:
            return XComObjectStorageBackend.get_all(key=key, **self._ids(task_id)) or []
        return XComObjectStorageBackend.get_one(key=key, **self._ids(task_id), map_index=map_index)

    def render(self, template: Any, **variables: Any) -> Any:
        """Render a text, or a list or dict of texts, as a template field. ``variables`` add to the context."""
        return self.ti.task.render_template(template, self.context | variables)

    def _ids(self, task_id: str) -> dict[str, Any]:
        return {"dag_id": self.ti.dag_id, "run_id": self.ti.run_id, "task_id": task_id}


@contextmanager
def _variable(name: str, value: str) -> Iterator[None]:
    """Put back only this one, since the test may set others meanwhile."""
    before = os.environ.get(name)
    os.environ[name] = value
    try:
        yield
    finally:
        os.environ.pop(name, None)
        os.environ.update({} if before is None else {name: before})


def _forget_settings() -> None:
    settings.cache_clear()
    local_task.forget_settings(compat.conf())
