"""The tasks that keep the largest XComs in the database, and the setting that would move them."""

from __future__ import annotations

from collections.abc import Mapping

import sqlalchemy as sa

from airflow.providers.common.io_xcom.cli import database, xcoms
from airflow.providers.common.io_xcom.cli.output import Record

_TASKS_SHOWN = 10
# A smaller value takes no more room than the reference that would replace it.
_WORTH_MOVING = 1024


def largest_in_database(filters: Mapping[str, str], threshold: int | None) -> list[Record]:
    rows = xcoms.view(filters)
    length = sa.func.length(rows.c.text)
    query = (
        sa.select(rows.c.dag_id, rows.c.task_id, sa.func.count(), sa.func.max(length), sa.func.sum(length))
        # The scheduler reads a branch's decision from the database, so no setting moves that.
        .where(length >= _WORTH_MOVING, ~xcoms.may_be_reference(rows), rows.c.key != "skipmixin_key")
        .group_by(rows.c.dag_id, rows.c.task_id)
        .order_by(sa.func.max(length).desc(), rows.c.dag_id, rows.c.task_id)
        .limit(_TASKS_SHOWN)
    )
    return [
        {
            "dag_id": dag_id,
            "task_id": task_id,
            "xcoms": count,
            "largest_size": largest,
            "total_size": int(total),
            "to_move_them": _advice(largest, threshold),
        }
        for dag_id, task_id, count, largest, total in database.fetch(query)
    ]


def _advice(size: int, threshold: int | None) -> str:
    # Spaces and escapes can make a row up to twice the size that the backend measures.
    enough = 1 << ((size // 2).bit_length() - 1)
    if threshold is not None and 0 <= threshold <= enough:
        return f"The threshold ({threshold}) would: they predate it, or were written around the backend"
    return f"[common.io] xcom_objectstorage_threshold = {enough}"
