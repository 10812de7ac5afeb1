"""XCom rows with their ids, the same from every layout of Airflow's tables."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple
from uuid import UUID

import sqlalchemy as sa

from airflow.providers.common.io_xcom.cli import database
from airflow.providers.common.io_xcom.errors import XComFileError
from airflow.providers.common.io_xcom.reference import CLASS_PATH, MAX_ROW_BYTES, Reference, XComId
from airflow.providers.common.io_xcom.settings import settings
from airflow.providers.common.io_xcom.values.rows import reference_in

_TASK = ("dag_id", "run_id", "task_id")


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
    tables = database.live_xcom_tables()
    by_attempt = [xcom for xcom in tables if "task_instance_id" in xcom.c]
    selects = [_by_attempt(xcom) for xcom in by_attempt]
    selects += [_by_ids(xcom, by_attempt) for xcom in tables if "task_instance_id" not in xcom.c]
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
    order = (rows.c[name] for name in (*_TASK, "map_index", "key", "timestamp"))
    return map(XComRow.of, database.fetch(sa.select(rows).where(may_be_reference(rows)).order_by(*order)))


def _by_attempt(xcom: Any) -> Any:
    ti = database.table("task_instance")
    source = xcom.join(ti, ti.c.id == xcom.c.task_instance_id)
    return _select(xcom, ti, ti.c.region_index, ti.c.id, database.is_current(ti)).select_from(source)


def _by_ids(xcom: Any, newer_tables: list[Any]) -> Any:
    if not newer_tables:
        return _select(xcom, xcom, xcom.c.map_index, sa.null(), sa.true())
    ti, owner = database.table("task_instance"), database.table("legacy_task_data_owner")
    source = xcom.outerjoin(owner, sa.and_(*(owner.c[name] == xcom.c[name] for name in (*_TASK, "map_index"))))
    source = source.outerjoin(ti, ti.c.id == owner.c.task_instance_id)
    hidden = (
        sa.exists().where(newer.c.task_instance_id == ti.c.id).where(newer.c.key == xcom.c.key)
        for newer in newer_tables
    )
    is_current = sa.and_(database.is_current(ti), ~sa.or_(*hidden))
    return _select(xcom, xcom, xcom.c.map_index, ti.c.id, is_current).select_from(source)


def _select(xcom: Any, ids: Any, map_index: Any, ti_id: Any, is_current: Any) -> Any:
    return sa.select(
        *(ids.c[name].label(name) for name in _TASK),
        map_index.label("map_index"),
        xcom.c.key.label("key"),
        sa.cast(ti_id, sa.Text).label("ti_id"),
        sa.case((is_current, 1), else_=0).label("is_current"),
        xcom.c.timestamp.label("timestamp"),
        database.value_text(xcom).label("text"),
    )
