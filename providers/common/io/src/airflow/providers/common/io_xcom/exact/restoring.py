"""Follows a plan, turning a decoded column back into the values that were lowered."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial
from itertools import repeat
from typing import Any

from airflow.providers.common.io_xcom.exact import columns, library_scalars, objects, scalars
from airflow.providers.common.io_xcom.exact.classes import Scope
from airflow.providers.common.io_xcom.exact.collector import collector_resumed
from airflow.providers.common.io_xcom.exact.columns import Column
from airflow.providers.common.io_xcom.exact.parts import Detaching
from airflow.providers.common.io_xcom.exact.plans import Chunk, PartReference, Plan, Step


@dataclass(frozen=True)
class Restoring:
    parts: Detaching
    raw_floats: bool
    """Whether the decoder has left float literals as text, because some are decimals."""
    scope: Scope = field(default_factory=Scope)

    def column(self, values: Column, plan: Plan) -> Column:
        """Return the restored column: the same list when its values could be mended in place."""
        if plan is None:
            return values
        step = plan[0]
        restore = scalars.RESTORE.get(step) or library_scalars.RESTORE.get(step) or getattr(self, f"_{step}")
        return restore(values, *plan[1:])

    def _plain(self, values: Column) -> Column:
        return scalars.restore_plain(values) if self.raw_floats else values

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

    def _chunks(self, values: Column, chunks: list[Chunk]) -> Column:
        return columns.spliced(values, ((count, partial(self.column, plan=plan)) for count, plan in chunks))

    def _groups(self, values: Column, marks: str, plans: list[Plan]) -> Column:
        groups = columns.group(marks, values)
        restored = {m: self.column(group, plan) for (m, group), plan in zip(groups.items(), plans, strict=True)}
        return columns.ungroup(marks, restored)

    def _object(self, values: Column, step: Step, plan: Plan) -> Column:
        # The class is found first, since it decides which others may be built within it.
        scope = replace(self.scope)
        rebuild = objects.RESTORE[step[0]](scope, *step[1:])
        return rebuild(replace(self, scope=scope).column(values, plan))

    @collector_resumed()
    def _parts(self, _texts: Column, references: list[PartReference], _places: Any = None, picks: Any = None) -> Column:
        picks = picks or zip(range(len(references)), repeat(None))
        return [self.parts.value(references[file], item) for file, item in picks]
