"""XCom rows with their ids, the same from every layout of Airflow's tables."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple
from uuid import UUID

import sqlalchemy as sa

from airflow.providers.common.io_xcom.cli import database
from airflow.providers.common.io_xcom.compat import database as compat_database
from airflow.providers.common.io_xcom.errors import XComFileError
from airflow.providers.common.io_xcom.reference import CLASS_PATH, MAX_ROW_BYTES, Reference, XComId
from airflow.providers.common.io_xcom.settings import settings
from airflow.providers.common.io_xcom.values.rows import reference_in


class XComRow(NamedTuple):
    xcom: XComId
    ti_id: str | None
    is_current: bool
    """False for an earlier attempt's row, and for one that a newer row hides."""
    text: str

    @classmethod
    def of(cls, found: Any) -> XComRow:
        xcom = XComId(found.dag_id, found.run_id, found.task_id, found.key, found.map_index)
        ti_id = found.ti_id and str(UUID(found.ti_id))
        return cls(xcom, ti_id, bool(found.is_current), "null" if found.text is None else found.text)

    def value(self) -> Any:
        """Return what the row holds. Some writers encode a reference twice, and that is undone."""
        value = json.loads(self.text)
        if isinstance(value, str) and value.startswith(('"', "{")):
            with suppress(ValueError, TypeError, LookupError, AttributeError, XComFileError):
                reference, base = reference_in(inner := json.loads(value)), settings().base
                # Any text can be made to look like this, so it is not followed out of the base path.
                if reference and base and base.name_of(reference.path):
                    return inner
        return value

    def reference(self) -> Reference | None:
        try:
            return reference_in(self.value())
        except (TypeError, KeyError) as error:
            raise XComFileError(f"Its reference is malformed ({error}). Clear the task to push it again.") from error


def view(filters: Mapping[str, str]) -> Any:
    """Return a subquery of all rows with these ids, with the fields that ``XComRow.of`` takes and ``timestamp``."""
    selects = compat_database.xcom_selects(database.live_xcom_tables(), database.table)
    narrowed = (
        select.where(*(select.selected_columns[name] == value for name, value in filters.items())) for select in selects
    )
    return sa.union_all(*narrowed).subquery()


def may_be_reference(rows: Any) -> Any:
    """Let the database keep back the values that are plainly not."""
    shaped = sa.or_(rows.c.text.like(f"%{CLASS_PATH}%"), rows.c.text.like('"%://%-____-____-____-%"'))
    return sa.and_(sa.func.length(rows.c.text) < 2 * MAX_ROW_BYTES, shaped)


def possible_references(filters: Mapping[str, str]) -> Iterator[XComRow]:
    rows = view(filters)
    order = (rows.c[name] for name in (*compat_database.TASK_IDS, "map_index", "key", "timestamp"))
    return map(XComRow.of, database.fetch(sa.select(rows).where(may_be_reference(rows)).order_by(*order)))
