"""``as_path``: an ``XComArg`` that resolves to the file's path."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from airflow.providers.common.io_xcom.handoff import paths
from airflow.providers.common.io_xcom.handoff.lookup import Found, Lookup
from airflow.providers.common.io_xcom.handoff.output_arg import OutputArg, output_of

if TYPE_CHECKING:
    from airflow.sdk.definitions.xcom_arg import XComArg


def as_path(producer: Any, *, protocol: bool = True, materialize: bool = True) -> XComArg:
    """Hand over the text of ``xcom_path``, or the list of ``xcom_paths``, in place of a task's output."""
    return PathArg(producer, protocol, materialize)


class PathArg(OutputArg):
    function = "as_path"

    def __init__(self, producer: Any, protocol: bool, materialize: bool) -> None:
        super().__init__(output_of(producer, self.function))
        self.protocol, self.materialize = protocol, materialize

    def __str__(self) -> str:
        options = f"protocol={self.protocol}, materialize={self.materialize}"
        return f"{{{{ macros.common_io.xcom_path(ti, {self.operator.task_id!r}, {self.key!r}, {options}) }}}}"

    def convert(self, ti: Any, lookup: Lookup) -> Any:
        paths.require_files(lookup)
        if lookup.is_many:
            return [self.convert_one(ti, found) for found in lookup.all()]
        return self.convert_one(ti, lookup.one())

    def convert_one(self, ti: Any, found: Found) -> str:
        return paths.as_text(ti, found, protocol=self.protocol, materialize=self.materialize)
