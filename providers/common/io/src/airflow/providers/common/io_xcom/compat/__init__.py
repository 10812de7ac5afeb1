"""Every difference between Airflow versions, and every use of Airflow's private names."""

from __future__ import annotations

import sys
from functools import cache
from importlib import import_module
from typing import Any

from airflow.sdk.bases.xcom import BaseXCom

from airflow import __version__

AIRFLOW_VERSION = tuple(int(part) for part in __version__.split(".")[:2])
SERIALIZES_MODELS = AIRFLOW_VERSION >= (3, 1)
API_SERVER_PULLS = AIRFLOW_VERSION < (3, 1)
LOADS_ROWS_TOGETHER = AIRFLOW_VERSION >= (3, 4)
CALLS_BACKEND_ON_EVENT_LOOP = AIRFLOW_VERSION == (3, 3)
OUTSIDE_A_TASK = (
    "This works only in a running task. In a unit test, use `with local_run():` from"
    " airflow.providers.common.io_xcom.testing. In a notebook, use airflow.providers.common.io_xcom.Client."
    " In place of `airflow tasks render`, use `airflow dags test`."
)


def require_airflow(version: tuple[int, int], feature: str) -> None:
    if version > AIRFLOW_VERSION:
        raise RuntimeError(f"{feature} needs Airflow {version[0]}.{version[1]} or later, and this is {__version__}.")


@cache
def _module(in_sdk_since: tuple[int, int], in_sdk: str, before: str) -> Any:
    return import_module(in_sdk if in_sdk_since <= AIRFLOW_VERSION else before)


def conf() -> Any:
    return _module((3, 2), "airflow.sdk.configuration", "airflow.configuration").conf


def serde() -> Any:
    return _module((3, 2), "airflow.sdk.serde", "airflow.serialization.serde")


def get_connection(conn_id: str) -> Any:
    return _module((3, 1), "airflow.sdk.bases.hook", "airflow.hooks.base").BaseHook.get_connection(conn_id)


def reads_loop_from_outside(producer: Any, consumer: Any) -> bool:
    if AIRFLOW_VERSION < (3, 4):
        return False
    from airflow.sdk.definitions._internal.loop import is_loop_task_read_from_outside

    return is_loop_task_read_from_outside(producer, consumer)


def is_tagged(row: dict[str, Any]) -> bool:
    """Tell whether Airflow may take a dict for an encoded object, in today's spelling or the old one."""
    return "__classname__" in row or "__type" in row


def datetime_in(row: dict[str, Any]) -> tuple[float, str, str | int] | None:
    """Return the timestamp, zone class and zone name of a datetime that Airflow encoded."""
    match row:
        case {"__classname__": "datetime.datetime", "__data__": {"timestamp": at, "tz": {"__data__": [name, cls, *_]}}}:
            return at, cls, name
    return None


def has_supervisor() -> bool:
    return hasattr(sys.modules.get("airflow.sdk.execution_time.task_runner"), "SUPERVISOR_COMMS")


def may_be_on_sqlite() -> bool:
    """A task is not told which database it has, but it inherits the drivers of the process that started it."""
    return "aiosqlite" in sys.modules


def read_back(row: Any, **which: Any) -> Any:
    """Store a row as it is, and return what the database makes of it."""
    RawRows._set_xcom_in_db(value=row, **which)
    return RawRows.get_one(**which)


def require_running_task() -> None:
    if not has_supervisor():
        raise RuntimeError(OUTSIDE_A_TASK)


class RawRows(BaseXCom):
    """Airflow's own lookups, giving rows as they are stored."""

    @staticmethod
    def deserialize_value(result: Any) -> Any:
        return result.value


def configured_backend() -> Any:
    from airflow.sdk.execution_time.xcom import XCom

    return XCom
