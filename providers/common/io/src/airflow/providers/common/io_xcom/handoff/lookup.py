"""Which XComs a task means: the ones that ``XComArg`` would give it."""

from __future__ import annotations

import difflib
from typing import Any

from airflow.providers.common.io_xcom import compat
from airflow.providers.common.io_xcom.handoff.requests import Found, all_rows, every_index, fetch, latest, numbered
from airflow.providers.common.io_xcom.reference import XComId

__all__ = ["Found", "Lookup", "every_index"]

_SHOWN = 10
_GAP_REMEDY = "Returning None pushes nothing: return an empty list, or pass skip_missing=True to go on without them."
_PICK_ONE = ", or pass map_index"


class Lookup:
    """One XCom name, as the running task sees it."""

    def __init__(
        self,
        ti: Any,
        task_id: str,
        key: str,
        dag_id: str | None = None,
        run_id: str | None = None,
        map_index: int | None = None,
        include_prior_dates: bool = False,
    ) -> None:
        if not hasattr(ti, "run_id") or not isinstance(task_id, str):
            raise TypeError('Pass the task instance first and then a task id, as in xcom_path(ti, "extract").')
        self._ti, self._index = ti, None if map_index is None else int(map_index)
        self.xcom = XComId(dag_id or ti.dag_id, run_id or ti.run_id, task_id.strip(), key)
        self._tasks = ti.task.dag.task_dict if self.xcom.dag_id == ti.dag_id else None
        self._producer: Any = (self._tasks or {}).get(self.xcom.task_id)
        if self._index is None and self._is_sibling():
            self._index = ti.map_index
        if self._index is not None and self._is_whole_loop():
            raise self._one_of_many()
        self._prior = include_prior_dates

    @property
    def is_many(self) -> bool:
        """Whether the name stands for a sequence of values, whatever their number."""
        if self._producer is None or self._index is not None:
            return False
        return self._is_mapped() or self._is_whole_loop()

    def one(self) -> Found:
        if self.is_many:
            raise self._one_of_many()
        (found,) = self._find(one=True)
        if found.row is None:
            raise self._missing()
        return found

    def all(self, *, skip_missing: bool = False) -> list[Found]:
        if self._is_whole_loop() and not self._prior:
            return self._iterations(skip_missing)
        found = self._find(one=self._index is not None or (self._producer is not None and not self.is_many))
        gaps = [entry for entry in found if entry.row is None]
        if self._producer is None and len(gaps) == len(found) and not (self._prior and self._tasks is None):
            raise self._missing()
        if gaps and not skip_missing:
            raise self._gaps(gaps, len(found)) if len(gaps) < len(found) else self._missing()
        return [entry for entry in found if entry.row is not None]

    def _find(self, *, one: bool) -> list[Found]:
        xcom = self.xcom._replace(map_index=-1 if self._index is None else self._index)
        if not self._prior:
            return [fetch(xcom)] if one else every_index(xcom)
        if self._is_whole_loop():
            raise ValueError(f"Task {xcom.task_id!r} is in a loop, where Airflow has no include_prior_dates.")
        return latest(self._ti, xcom, one=one)

    def _iterations(self, skip_missing: bool) -> list[Found]:
        rows = all_rows(self.xcom)
        if not skip_missing and len(rows) < (total := self._count_instances()):
            if not rows:
                raise self._missing()
            raise LookupError(
                f"Task {self.xcom.task_id!r} has no XCom {self.xcom.key!r} in {total - len(rows)} of its {total}"
                f" instances in the loop, in run {self.xcom.run_id!r}. {_GAP_REMEDY}"
            )
        if not (rows or skip_missing or self._is_mapped()):
            raise self._missing()
        return numbered(self.xcom, rows)

    def _count_instances(self) -> int:
        """Airflow's states and counts cover only a loop's last iteration. Its breadcrumbs cover all."""
        ended = self._ti.get_task_breadcrumbs(self.xcom.dag_id, self.xcom.run_id)
        own = [ti for ti in ended if ti["task_id"] == self.xcom.task_id and ti["state"] != "removed"]
        # A mapping over nothing leaves a placeholder with no index.
        return sum(ti["map_index"] >= 0 for ti in own) if self._is_mapped() else len(own)

    def _is_mapped(self) -> bool:
        return bool(self._producer.is_mapped or self._producer.get_closest_mapped_task_group())

    def _is_whole_loop(self) -> bool:
        return self._producer is not None and compat.reads_loop_from_outside(self._producer, self._ti.task)

    def _is_sibling(self) -> bool:
        if self._producer is None or self._producer.is_mapped or self.xcom.run_id != self._ti.run_id:
            return False
        group = self._producer.get_closest_mapped_task_group()
        return group is not None and group.group_id in {g.group_id for g in self._ti.task.iter_mapped_task_groups()}

    def _one_of_many(self) -> ValueError:
        kind, each, other = ("in a loop", "iteration", "") if self._is_whole_loop() else ("mapped", "index", _PICK_ONE)
        return ValueError(
            f"Task {self.xcom.task_id!r} is {kind}, so it has one XCom {self.xcom.key!r} for each {each}."
            f" Use xcom_paths or xcom_table for all of them{other}."
        )

    def _gaps(self, gaps: list[Found], total: int) -> LookupError:
        listed = ", ".join(f"{gap.xcom.map_index} ({gap.state or 'no state'})" for gap in gaps[:_SHOWN])
        return LookupError(
            f"Task {self.xcom.task_id!r} has no XCom {self.xcom.key!r} at {len(gaps)} of its {total} indexes in"
            f" run {gaps[0].xcom.run_id!r}: {listed}{', ...' if len(gaps) > _SHOWN else ''}. {_GAP_REMEDY}"
        )

    def _missing(self) -> LookupError:
        index = "" if self._index is None else f" at index {self._index}"
        earlier = " or an earlier one" if self._prior else ""
        return LookupError(
            f"Task {self.xcom.task_id!r} has no XCom {self.xcom.key!r}{index} in run {self.xcom.run_id!r}{earlier}."
            f" {self._likely_cause()}"
        )

    def _likely_cause(self) -> str:
        task_id = self.xcom.task_id
        if self._tasks is None:
            return f"Check the ids against Dag {self.xcom.dag_id!r} and pass its run_id, and map_index if it is mapped."
        if self._producer is None:
            if grouped := [known for known in self._tasks if known.endswith(f".{task_id}")]:
                return f"That task is in a group, so give its full id: {' or '.join(map(repr, grouped))}."
            close = difflib.get_close_matches(task_id, self._tasks, n=1)
            return "This Dag has no such task. " + (f"Did you mean {close[0]!r}?" if close else "Check its id.")
        if self._prior:
            return "For a first run, give xcom_table skip_missing=True and columns= with types."
        upstream = self._ti.task.get_flat_relative_ids(upstream=True)
        if self.xcom.run_id == self._ti.run_id and task_id not in upstream:
            return "It is not upstream of this task, so it may not have run yet. Set the dependency with >>."
        return "It was skipped, returned None or used another key. Check the key, and that it returns a value."
