"""What a row stands for, and whose backend wrote it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from airflow.providers.common.io_xcom import stock
from airflow.providers.common.io_xcom.reference import CLASS_PATH, Reference, XComId

OUR_BACKEND = "airflow.providers.common.io_xcom.backend.XComObjectStorageBackend"
STOCK_BACKEND = "airflow.providers.common.io.xcom.backend.XComObjectStorageBackend"
_MAX_OVERLAP = 16

T = TypeVar("T")
R = TypeVar("R")


def reference_in(row: Any) -> Reference | None:
    """Return the file that a row refers to, ours or the stock backend's, or None if it holds the value."""
    return stock.reference_from(row) if type(row) is str else Reference.from_row(row)


def load_overlapped(load: Callable[[Any], R], rows: list[Any]) -> list[R]:
    """Load rows in order, overlapping the waits if several are in a remote store."""
    urls = (
        row["__data__"]["path"] if type(row) is dict and row.get("__classname__") == CLASS_PATH else row for row in rows
    )
    remote = sum(type(url) is str and "://" in url and not url.startswith("file:") for url in urls)
    return overlapped(load, rows) if remote > 1 else list(map(load, rows))


def overlapped(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_MAX_OVERLAP) as pool:
        return list(pool.map(work, items))


def configured_backends() -> list[str]:
    """Return the class path of the configured backend, then those of its base classes."""
    from airflow.sdk.execution_time.xcom import XCom

    return [f"{cls.__module__}.{cls.__qualname__}" for cls in XCom.__mro__]


def require_our_backend(feature: str) -> None:
    if OUR_BACKEND not in (backends := configured_backends()):
        raise TypeError(
            f"{feature} does not work with the XCom backend {backends[0]}. Set [core] xcom_backend = {OUR_BACKEND}"
        )


def own_xcom(key: str, ti: Any = None) -> XComId:
    """Name a file after the running task."""
    from airflow.sdk import get_current_context

    ti = ti or get_current_context()["ti"]
    return XComId(ti.dag_id, ti.run_id, ti.task_id, key, -1 if ti.map_index is None else ti.map_index)
