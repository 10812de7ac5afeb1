"""An extract's entry in the task state store: which files are its pages, and how many there may be."""

from __future__ import annotations

import hashlib
from collections import Counter
from typing import Any

from airflow.sdk import get_current_context

from airflow.providers.common.io_xcom.settings import settings
from airflow.providers.common.io_xcom.storage.names import FileName
from airflow.providers.common.io_xcom.tasks.resume.pages import Pages
from airflow.providers.common.io_xcom.values.running import own_xcom

# Recording a bound ahead of the pages takes one request for this many of them.
_RESERVED_AT_ONCE = 32

_calls: Counter[tuple[Any, ...]] = Counter()


class Checkpoint:
    def __init__(self, state: Any, key: str, generation: list[int]) -> None:
        self._state, self._key, self._generation = state, key, generation
        saved = state.get(key)
        if saved and saved["generation"] != generation:
            Pages(FileName(*saved["files"])).remove(saved["pages"])
            saved = None
        self.file_name = FileName(*saved["files"]) if saved else FileName.new(own_xcom("page"), settings().deployment)
        self.earlier_pages: int = saved["pages"] if saved else 0
        """No earlier try stored more pages than this."""
        self._reserved = self.earlier_pages

    @classmethod
    def of_running_task(cls, name: str | None, function_name: str) -> Checkpoint:
        context: Any = get_current_context()
        ti = context["ti"]
        label = f"name {name}" if name else f"function {function_name}"
        _calls[ti.id, ti.try_number, label] += 1
        digest = hashlib.sha256(f"{label} {_calls[ti.id, ti.try_number, label]}".encode()).hexdigest()[:16]
        # State outlives a clear as well as a retry, but only a clear raises max_tries.
        return cls(context["task_state_store"], f"xcom_files.resume.{digest}", [ti.max_tries, ti.task.retries or 0])

    def reserve(self, page: int) -> None:
        if page > self._reserved:
            self._reserved = page + _RESERVED_AT_ONCE - 1
            saved = {"generation": self._generation, "files": list(self.file_name), "pages": self._reserved}
            self._state.set(self._key, saved)

    def finish(self) -> None:
        """Forget the extract first: pages left by a kill are then only waste."""
        self._state.delete(self._key)
        Pages(self.file_name).remove(self._reserved)
