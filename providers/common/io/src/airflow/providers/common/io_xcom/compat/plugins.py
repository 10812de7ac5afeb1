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


def is_tasks_own_process() -> bool:
    """Tell whether this process ends with its task. Under ``dags test`` and in the triggerer it lives on."""
    channel = getattr(import_module("airflow.sdk.execution_time.task_runner"), "SUPERVISOR_COMMS", None)
    return type(channel) is import_module("airflow.sdk.execution_time.comms").CommsDecoder


def mask_secret(secret: str) -> None:
    """Airflow's core and its SDK each have a masker, and the SDK's also tells the supervisor."""
    import_module("airflow.sdk.log").mask_secret(secret)
    import_module("airflow._shared.secrets_masker").mask_secret(secret)
