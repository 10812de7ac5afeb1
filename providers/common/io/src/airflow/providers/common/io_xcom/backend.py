"""The XCom backend: ``[core] xcom_backend`` names this module's class.

Every task imports this module, so whatever only a file needs is imported on use.
"""

from __future__ import annotations

import asyncio
import logging
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from airflow.sdk.bases.xcom import BaseXCom

from airflow.providers.common.io_xcom import compat
from airflow.providers.common.io_xcom.compat import RawRows
from airflow.providers.common.io_xcom.reference import Reference, XComId
from airflow.providers.common.io_xcom.storage.connections import locate, object_storage_path
from airflow.providers.common.io_xcom.values import small
from airflow.providers.common.io_xcom.values.pull import load_overlapped, pull
from airflow.providers.common.io_xcom.values.push import push
from airflow.providers.common.io_xcom.values.rows import reference_in

if TYPE_CHECKING:
    from airflow.sdk import ObjectStoragePath
    from airflow.sdk.bases.xcom import XComCoordinate

log = logging.getLogger(__name__)


class XComObjectStorageBackend(BaseXCom):
    """Keeps large values in plain, immutable files, and a reference to each in the database."""

    @classmethod
    def store_value(cls, coordinate: XComCoordinate, key: str, value: Any) -> Any:
        index = -1 if coordinate.region_index is None else coordinate.region_index
        return push(XComId(coordinate.dag_id, coordinate.run_id, coordinate.task_id, key, index), value)

    @classmethod
    def _store(cls, coordinate: XComCoordinate, map_index: int, key: str, value: Any) -> Any:
        token = small.public_index.set(map_index)
        try:
            return super()._store(coordinate, map_index, key, value)
        finally:
            small.public_index.reset(token)

    @staticmethod
    def serialize_value(
        value: Any,
        *,
        key: str | None = None,
        task_id: str | None = None,
        dag_id: str | None = None,
        run_id: str | None = None,
        map_index: int | None = None,
    ) -> Any:
        """Airflow up to 3.3 writes through this hook instead of ``store_value``."""
        index = -1 if map_index is None else map_index
        return push(XComId(dag_id or "", run_id or "", task_id or "", key or "", index), value)

    @staticmethod
    def deserialize_value(result: Any) -> Any:
        # REST's deserialize=true passes the database's own row, where a task's lookup passes only the value.
        if compat.API_SERVER_PULLS and hasattr(result, "dag_id"):
            from airflow.providers.common.io_xcom.values.vetting import vetted_pull

            return vetted_pull(result.value, XComId(*(getattr(result, name) for name in XComId._fields)))
        return pull(result.value)

    @classmethod
    def purge(cls, xcom: Any, *_: Any) -> None:
        """Delete an XCom's files if we wrote them. The stock backend's are left to ``clean``."""
        if reference := Reference.from_row(xcom.value):
            from airflow.providers.common.io_xcom.values.source import FileSource

            try:
                FileSource(reference).delete()
            except Exception as error:
                # Airflow purges before each retry, and a leftover file is no reason to fail them all.
                log.warning("Could not delete %s (%s). `airflow xcom-files clean` will.", reference.path, error)

    @classmethod
    def get_path(
        cls, *, key: str, dag_id: str, task_id: str, run_id: str, map_index: int | None = None
    ) -> ObjectStoragePath | None:
        """Return where a value is stored, without reading it, or None if it is absent or in the database."""
        compat.require_running_task()
        return _path_in(RawRows.get_one(key=key, dag_id=dag_id, task_id=task_id, run_id=run_id, map_index=map_index))

    @classmethod
    async def aget_path(
        cls, *, key: str, dag_id: str, task_id: str, run_id: str, map_index: int | None = None
    ) -> ObjectStoragePath | None:
        """``get_path`` for async tasks and triggers."""
        compat.require_airflow((3, 3), "aget_path")
        compat.require_running_task()
        row = await RawRows.aget_one(key=key, dag_id=dag_id, task_id=task_id, run_id=run_id, map_index=map_index)
        # Airflow opens S3 with asyncio.run, which cannot be called on the event loop.
        return await asyncio.to_thread(_path_in, row)

    @classmethod
    def get_paths(cls, *, key: str, dag_id: str, task_id: str, run_id: str) -> list[ObjectStoragePath | None]:
        """Return what ``get_path`` gives for each index of a task, in index order."""
        from airflow.providers.common.io_xcom.handoff.lookup import every_index

        return [_path_in(found.row) for found in every_index(XComId(dag_id, run_id, task_id, key))]

    @classmethod
    def _load_many(cls, values: list[Any]) -> list[Any]:
        return load_overlapped(lambda row: cls._load(SimpleNamespace(value=row)), values)

    if not compat.LOADS_ROWS_TOGETHER:

        @classmethod
        def get_all(cls, **which: Any) -> Any:
            rows = RawRows.get_all(**which)
            return rows and load_overlapped(lambda row: cls.deserialize_value(SimpleNamespace(value=row)), rows)

    if compat.CALLS_BACKEND_ON_EVENT_LOOP:
        # Airflow cannot open S3 there.

        @classmethod
        async def aset(cls, *args: Any, **kwargs: Any) -> None:
            await asyncio.to_thread(cls.set, *args, **kwargs)

        @classmethod
        async def aget_one(cls, **which: Any) -> Any:
            return await asyncio.to_thread(cls.get_one, **which)

        @classmethod
        async def aget_all(cls, **which: Any) -> Any:
            return await asyncio.to_thread(cls.get_all, **which)


def _path_in(row: Any) -> ObjectStoragePath | None:
    reference = reference_in(row)
    return object_storage_path(locate(reference)) if reference else None
