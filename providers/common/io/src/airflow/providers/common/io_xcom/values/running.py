"""The backend that this process has, and the task that it runs."""

from __future__ import annotations

from typing import Any

from airflow.providers.common.io_xcom import compat
from airflow.providers.common.io_xcom.reference import OUR_BACKEND, XComId

STOCK_BACKEND = "airflow.providers.common.io.xcom.backend.XComObjectStorageBackend"


def configured_backends() -> list[str]:
    """Return the class path of the configured backend, then those of its base classes."""
    return [f"{cls.__module__}.{cls.__qualname__}" for cls in compat.configured_backend().__mro__]


def require_our_backend(feature: str) -> None:
    if OUR_BACKEND not in (backends := configured_backends()):
        raise TypeError(
            f"{feature} does not work with the XCom backend {backends[0]}. Set [core] xcom_backend = {OUR_BACKEND}"
        )


def own_xcom(key: str, ti: Any = None) -> XComId:
    """Name a file after the running task."""
    from airflow.sdk import get_current_context

    try:
        ti = ti or get_current_context()["ti"]
    except RuntimeError:
        raise RuntimeError(compat.OUTSIDE_A_TASK) from None
    return XComId(ti.dag_id, ti.run_id, ti.task_id, key, -1 if ti.map_index is None else ti.map_index)
