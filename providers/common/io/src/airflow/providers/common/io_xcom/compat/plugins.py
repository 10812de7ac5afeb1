"""Where Airflow keeps its plugins, and where a task's output goes."""

from __future__ import annotations

import sys
from importlib import import_module
from typing import Any

from airflow.providers.common.io_xcom.compat import AIRFLOW_VERSION

_CORE, _SDK = "airflow.plugins_manager", "airflow.sdk.plugins_manager"


def plugin_base() -> Any:
    return import_module(_SDK if AIRFLOW_VERSION >= (3, 2) else _CORE).AirflowPlugin


def plugin_classes() -> list[Any]:
    """Return those that are loaded. Airflow's core and its SDK each have a base class."""
    found = [sys.modules[name].AirflowPlugin for name in (_CORE, _SDK) if name in sys.modules]
    for plugin in found:
        found += plugin.__subclasses__()
    return found
