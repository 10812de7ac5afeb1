"""An ``XComArg`` that hands a task something made from an XCom's rows, in place of its value."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from airflow.sdk.definitions.xcom_arg import XComArg

from airflow.providers.common.io_xcom.compat import lookups
from airflow.providers.common.io_xcom.compat.lookups import PlainXComArg
from airflow.providers.common.io_xcom.handoff.lookup import Found, Lookup


def output_of(producer: Any, function: str) -> PlainXComArg:
    output = producer if isinstance(producer, XComArg) else getattr(producer, "output", None)
    if not isinstance(output, PlainXComArg):
        raise TypeError(
            f"{function} takes a task or its output, as in {function}(extract()), and got {producer!r}."
            f" Call map, zip and concat on the result of {function}."
        )
    return output


class OutputArg(PlainXComArg):
    """The scheduler sees a plain ``XComArg``, which gives it the dependency and the length of a mapping."""

    function: str
    """The public function that makes it, for error messages."""

    def __init__(self, output: PlainXComArg) -> None:
        super().__init__(output.operator, output.key)

    def convert(self, ti: Any, lookup: Lookup) -> Any:
        """Return what stands for all the XComs."""
        raise NotImplementedError

    def convert_one(self, ti: Any, found: Found) -> Any:
        """Return what one instance gets of a task that is expanded over this argument."""
        raise NotImplementedError

    def __getitem__(self, item: str) -> XComArg:
        other = copy.copy(self)
        other.key = item
        return other

    def resolve(self, context: Mapping[str, Any]) -> Any:
        ti = context["ti"]
        lookup = Lookup(ti, self.operator.task_id, self.key)
        if not any(map(self._is_same, lookups.expanded_arguments(ti.task))):
            return self.convert(ti, lookup)
        if not lookup.is_many:
            raise ValueError(
                f"Task {self.operator.task_id!r} is not mapped, so {self.function} gives one value, which cannot be"
                " expanded. Pass it to partial(), or expand over the value itself."
            )
        return _OnDemand(lookup.all(), lambda found: self.convert_one(ti, found))

    def _is_same(self, other: Any) -> bool:
        return type(other) is type(self) and (other.operator.task_id, other.key) == (self.operator.task_id, self.key)


class _OnDemand(Sequence[Any]):
    """Each mapped consumer needs one item, and should not make the others."""

    def __init__(self, every: list[Found], convert: Callable[[Found], Any]) -> None:
        self._every, self._convert = every, convert

    def __len__(self) -> int:
        return len(self._every)

    def __getitem__(self, index: Any) -> Any:
        return self._convert(self._every[index])
