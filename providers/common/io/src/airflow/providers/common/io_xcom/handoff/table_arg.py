"""``as_table``: an ``XComArg`` that resolves to one frame."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from airflow.providers.common.io_xcom.handoff.lookup import Found, Lookup
from airflow.providers.common.io_xcom.handoff.output_arg import OutputArg, output_of
from airflow.providers.common.io_xcom.tables.frame_kinds import frame_kind
from airflow.providers.common.io_xcom.values.watching import note_read

if TYPE_CHECKING:
    from airflow.sdk.definitions.xcom_arg import XComArg

    from airflow.providers.common.io_xcom.tables.view import View


def as_table(
    producer: Any,
    kind: str,
    columns: Sequence[str] | None = None,
    *,
    index_column: str | None = None,
    skip_missing: bool = False,
) -> XComArg:
    """Hand over the rows of every index of a task as one ``"polars"``, ``"pandas"`` or ``"arrow"`` frame."""
    return FrameArg(producer, columns, index_column, skip_missing, kind=frame_kind(kind))


class ViewArg(OutputArg):
    """Resolves to the table view, which reads no rows yet."""

    function = "source="

    def __init__(
        self, producer: Any, columns: Sequence[str] | None, index_column: str | None, skip_missing: bool
    ) -> None:
        super().__init__(output_of(producer, self.function))
        self.columns, self.index_column, self.skip_missing = columns, index_column, skip_missing

    def convert(self, ti: Any, lookup: Lookup) -> Any:
        return self._of(lookup.all(skip_missing=self.skip_missing))

    def convert_one(self, ti: Any, found: Found) -> Any:
        return self._of([found])

    def _of(self, every: list[Found]) -> Any:
        from airflow.providers.common.io_xcom.tables.view import view_of

        return view_of([(found.xcom, found.row) for found in every], self.columns, self.index_column)


class FrameArg(ViewArg):
    function = "as_table"

    def __init__(self, *arguments: Any, kind: str) -> None:
        super().__init__(*arguments)
        self.kind = kind

    def _of(self, every: list[Found]) -> Any:
        from airflow.providers.common.io_xcom.tables.arrow.frames import frame_of

        view: View = super()._of(every)
        for piece in view.pieces:
            if piece.source:
                note_read(piece.source.reference)
        return frame_of(view, self.kind)
