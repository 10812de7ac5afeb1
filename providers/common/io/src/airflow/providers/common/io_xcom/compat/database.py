"""The private names of Airflow's metadata database, and the layouts of its XCom tables. Only the CLI loads this."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from importlib import import_module
from typing import Any

import sqlalchemy as sa
from airflow.configuration import conf
from airflow.models.base import Base
from airflow.utils.sqlalchemy import UtcDateTime

from airflow import settings

TASK_IDS = ("dag_id", "run_id", "task_id")
LIVE_XCOM = r"xcom(_v[12])?"
_ARCHIVE_PREFIX = "_airflow_deleted__"
ARCHIVED_XCOM = rf"{_ARCHIVE_PREFIX}{LIVE_XCOM}__.+"
# The upgrade to Airflow 3 moved pickled values there. Nothing reads them again.
_PICKLED_XCOM = rf"({_ARCHIVE_PREFIX})?_xcom_archive(__.+)?"


def engine() -> Any:
    """Return None in a task."""
    return getattr(settings, "engine", None)


def schema() -> str | None:
    return (conf.get("database", "sql_alchemy_schema", fallback="") or "").strip() or None


def column_type(column: Any) -> Any:
    return UtcDateTime if column["name"] in ("start_date", "timestamp") else column["type"]


def defined_tables() -> set[str]:
    import_module("airflow.models.xcom")
    return {known.name for known in Base.metadata.tables.values()}


def unknown_xcom_tables(names: set[str]) -> list[str]:
    known = f"{LIVE_XCOM}|{ARCHIVED_XCOM}|{_PICKLED_XCOM}"
    return sorted(name for name in names if "xcom" in name.lower() and not re.fullmatch(known, name))


def archives_as_known() -> bool:
    try:
        return bool(import_module("airflow.utils.db_cleanup").ARCHIVE_TABLE_PREFIX == _ARCHIVE_PREFIX)
    except (ImportError, AttributeError):
        return False


def holds_json(xcom: Any) -> bool:
    """Only an archive made by Airflow 2 holds its JSON as bytes. SQLite's archives lose their types."""
    if "value" not in xcom.c:
        return False
    return bool(re.fullmatch(ARCHIVED_XCOM, xcom.name)) or isinstance(xcom.c.value.type, sa.JSON | sa.String)


def add_to_audit_log(connection: Any, event: str, facts: dict[str, Any]) -> None:
    from airflow.models.log import Log
    from airflow.utils.platform import getuser

    entry = Log(event=event, owner=getuser(), extra=json.dumps(facts))  # type: ignore[no-untyped-call, unused-ignore]
    connection.execute(sa.insert(Log).values(dttm=entry.dttm, event=event, owner=entry.owner, extra=entry.extra))


def value_text(xcom: Any) -> Any:
    """Return the ``value`` column as JSON text. An archive made by Airflow 2 holds it as bytes."""
    if isinstance(xcom.c.value.type, sa.LargeBinary) and engine().dialect.name == "postgresql":
        return sa.func.encode(xcom.c.value, "escape", type_=sa.Text)
    return sa.cast(xcom.c.value, sa.Text)


def is_current_attempt(task_instance: Any) -> Any:
    """From Airflow 3.4, the table also keeps earlier attempts."""
    return task_instance.c.working_set.is_not(None) if "working_set" in task_instance.c else sa.true()


def xcom_selects(tables: list[Any], table: Callable[[str], Any]) -> list[Any]:
    """Return a query for each live table, all with the same columns. ``table`` gives any other by name."""
    by_attempt = [xcom for xcom in tables if "task_instance_id" in xcom.c]
    selects = [_by_attempt(xcom, table) for xcom in by_attempt]
    return selects + [_by_ids(xcom, by_attempt, table) for xcom in tables if "task_instance_id" not in xcom.c]


def _by_attempt(xcom: Any, table: Callable[[str], Any]) -> Any:
    ti = table("task_instance")
    source = xcom.join(ti, ti.c.id == xcom.c.task_instance_id)
    return _select(xcom, ti, ti.c.region_index, ti.c.id, is_current_attempt(ti)).select_from(source)


def _by_ids(xcom: Any, newer_tables: list[Any], table: Callable[[str], Any]) -> Any:
    if not newer_tables:
        return _select(xcom, xcom, xcom.c.map_index, sa.null(), sa.true())
    ti, owner = table("task_instance"), table("legacy_task_data_owner")
    source = xcom.outerjoin(owner, sa.and_(*(owner.c[name] == xcom.c[name] for name in (*TASK_IDS, "map_index"))))
    source = source.outerjoin(ti, ti.c.id == owner.c.task_instance_id)
    hidden = (
        sa.exists().where(newer.c.task_instance_id == ti.c.id).where(newer.c.key == xcom.c.key)
        for newer in newer_tables
    )
    is_current = sa.and_(is_current_attempt(ti), ~sa.or_(*hidden))
    return _select(xcom, xcom, xcom.c.map_index, ti.c.id, is_current).select_from(source)


def _select(xcom: Any, ids: Any, map_index: Any, ti_id: Any, is_current: Any) -> Any:
    return sa.select(
        *(ids.c[name].label(name) for name in TASK_IDS),
        map_index.label("map_index"),
        xcom.c.key.label("key"),
        sa.cast(ti_id, sa.Text).label("ti_id"),
        sa.case((is_current, 1), else_=0).label("is_current"),
        xcom.c.timestamp.label("timestamp"),
        value_text(xcom).label("text"),
    )
