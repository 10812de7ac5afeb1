"""Follows a plan, turning a decoded column back into the values that were lowered."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from airflow.providers.common.io_xcom.exact import columns, library_scalars, objects, scalars
from airflow.providers.common.io_xcom.exact.columns import Column, Plan

# Reads a nested value from its own file, given its reference.
Detach = Callable[[dict[str, Any]], Any]


class Restoring:
    """With ``raw_floats``, the decoder has left float literals as text, because some are decimals."""

    def __init__(self, detach: Detach, *, raw_floats: bool) -> None:
        self._detach, self._raw_floats = detach, raw_floats

    def column(self, values: Column, plan: Plan) -> Column:
        """Return the restored column: the same list when its values could be mended in place."""
        if plan is None:
            return values
        step, *arguments = plan
        restore = scalars.RESTORE.get(step) or library_scalars.RESTORE.get(step) or getattr(self, f"_{step}")
        return restore(values, *arguments)

    def _plain(self, values: Column) -> Column:
        return scalars.restore_plain(values) if self._raw_floats else values

    def _nullable(self, values: Column, plan: Plan) -> Column:
        present = columns.without_none(values)
        restored = self.column(present, plan)
        return values if restored is present else columns.with_none(values, restored)

    def _fields(self, dicts: Column, plans: dict[str, Plan]) -> Column:
        for name, plan in plans.items():
            columns.replace_field(dicts, name, partial(self.column, plan=plan))
        return dicts

    def _inside(self, containers: Column, plan: Plan) -> Column:
        dicts, lists = columns.dicts_and_lists(containers)
        children = columns.children_of(dicts, lists)
        restored = self.column(children, plan)
        return containers if restored is children else columns.with_children(containers, dicts, lists, restored)

    def _chunks(self, values: Column, counts_and_plans: list[list[Any]]) -> Column:
        result, start = values, 0
        for count, plan in counts_and_plans:
            chunk = values[start : start + count]
            if (restored := self.column(chunk, plan)) is not chunk:
                result = values.copy() if result is values else result
                result[start : start + count] = restored
            start += count
        return result

    def _groups(self, values: Column, marks: str, plans: list[Plan]) -> Column:
        groups = columns.group(marks, values)
        restored = {m: self.column(group, plan) for (m, group), plan in zip(groups.items(), plans, strict=True)}
        return columns.ungroup(marks, restored)

    def _object(self, values: Column, step: list[Any], plan: Plan) -> Column:
        return objects.RESTORE[step[0]](self.column(values, plan), *step[1:])

    def _parts(self, _paths: Column, references: list[dict[str, Any]]) -> Column:
        return list(map(self._detach, references))
