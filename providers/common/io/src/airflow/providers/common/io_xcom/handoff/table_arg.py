"""``as_table``: an ``XComArg`` that resolves to one frame."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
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


class Rows:
    """The table view, which has read no file yet. Airflow stores the text of an argument, so that shows no cells."""

    def __init__(self, view: View) -> None:
        self.view = view

    def __repr__(self) -> str:
        return f"<{sum(piece.rows for piece in self.view.pieces):,} rows of {self.view.owner}>"


class RowsArg(OutputArg):
    function = "source="

    def __init__(
        self, producer: Any, columns: Sequence[str] | None, index_column: str | None, skip_missing: bool
    ) -> None:
        super().__init__(output_of(producer, self.function))
        if isinstance(columns, str | Mapping):
            raise TypeError(f"columns= is {columns!r}. Give a list of names. Only xcom_table also takes types.")
        self.columns, self.index_column, self.skip_missing = columns, index_column, skip_missing

    def convert(self, ti: Any, lookup: Lookup) -> Any:
        return self._of(lookup.all(skip_missing=self.skip_missing))

    def convert_one(self, ti: Any, found: Found) -> Any:
        return self._of([found])

    def _of(self, every: list[Found]) -> Any:
        from airflow.providers.common.io_xcom.tables.view import view_of

        return Rows(view_of([(found.xcom, found.row) for found in every], self.columns, self.index_column))


class FrameArg(RowsArg):
    function = "as_table"

    def __init__(self, *arguments: Any, kind: str) -> None:
        super().__init__(*arguments)
        self.kind = kind

    def _of(self, every: list[Found]) -> Any:
        from airflow.providers.common.io_xcom.tables.arrow.frames import frame_of

        view: View = super()._of(every).view
        for piece in view.pieces:
            if piece.source:
                note_read(piece.source.reference)
        return frame_of(view, self.kind)
