"""``as_path``: an ``XComArg`` that resolves to the file's path."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from airflow.sdk import BaseOperator
from airflow.sdk.definitions.xcom_arg import PlainXComArg, XComArg

from airflow.providers.common.io_xcom.handoff import paths
from airflow.providers.common.io_xcom.handoff.lookup import Found


def as_path(producer: Any, *, protocol: bool = True, materialize: bool = True) -> XComArg:
    """Hand over the text of ``xcom_path``, or the list of ``xcom_paths``, in place of a task's output."""
    output = producer if isinstance(producer, XComArg) else getattr(producer, "output", None)
    if not isinstance(output, PlainXComArg):
        raise TypeError(
            f"as_path takes a task or its output, as in as_path(extract()), and got {producer!r}."
            " Call map, zip and concat on the result of as_path."
        )
    return PathArg(output.operator, output.key, protocol, materialize)


class PathArg(PlainXComArg):
    """The scheduler sees a plain ``XComArg``, which gives it the dependency and the length of a mapping."""

    def __init__(self, operator: Any, key: str, protocol: bool, materialize: bool) -> None:
        super().__init__(operator, key)
        self.protocol, self.materialize = protocol, materialize

    def __getitem__(self, item: str) -> XComArg:
        return PathArg(self.operator, item, self.protocol, self.materialize)

    def __str__(self) -> str:
        options = f"protocol={self.protocol}, materialize={self.materialize}"
        return f"{{{{ macros.common_io.xcom_path(ti, {self.operator.task_id!r}, {self.key!r}, {options}) }}}}"

    def resolve(self, context: Mapping[str, Any]) -> Any:
        ti = context["ti"]
        lookup = paths.look_up(ti, self.operator.task_id, self.key, None, None, None)

        def text(found: Found) -> str:
            return paths.as_text(ti, found, protocol=self.protocol, materialize=self.materialize)

        if not self._is_expanded_by(ti.task):
            return list(map(text, lookup.all())) if lookup.is_many else text(lookup.one())
        if not lookup.is_many:
            raise ValueError(
                f"Task {self.operator.task_id!r} is not mapped, so as_path gives one path, which cannot be"
                " expanded. Pass it to partial(), or expand over the value itself."
            )
        return _LazyPaths(lookup.all(), text)

    def _is_expanded_by(self, task: Any) -> bool:
        own = task.dag.task_dict.get(task.task_id, task)
        inputs = [group._expand_input for group in own.iter_mapped_task_groups()]
        if not isinstance(own, BaseOperator):
            inputs.append(own._get_specified_expand_input())
        expanded = [v for found in inputs if isinstance(found.value, dict) for v in found.value.values()]
        return any(isinstance(arg, PathArg) and arg._serialize() == self._serialize() for arg in expanded)


class _LazyPaths(Sequence[str]):
    """Each mapped consumer needs one path, and should not materialize the others."""

    def __init__(self, every: list[Found], text: Callable[[Found], str]) -> None:
        self._every, self._text = every, text

    def __len__(self) -> int:
        return len(self._every)

    def __getitem__(self, index: Any) -> Any:
        return self._text(self._every[index])
