"""The XCom backend: ``[core] xcom_backend`` names this module's class.

Every task imports this module, so whatever only a file needs is imported on use.
"""

from __future__ import annotations

import asyncio
import logging
from typing import TYPE_CHECKING, Any

from airflow.providers.common.io_xcom import compat, inline
from airflow.providers.common.io_xcom.compat import RawRows
from airflow.providers.common.io_xcom.filesystems import locate, object_storage_path
from airflow.providers.common.io_xcom.reference import Reference, XComId
from airflow.providers.common.io_xcom.rows import reference_in
from airflow.providers.common.io_xcom.settings import settings

if TYPE_CHECKING:
    from airflow.sdk import ObjectStoragePath
    from airflow.sdk.bases.xcom import XComCoordinate

log = logging.getLogger(__name__)

# The scheduler reads a branch's decision straight from the database.
_SCHEDULER_KEY = "skipmixin_key"
# Looking through more than this in Python costs more than encoding it.
_QUICK_LOOK_BYTES = 1024


class XComObjectStorageBackend(compat.BackendBase):
    """Keeps large values in plain, immutable files, and a reference to each in the database."""

    @classmethod
    def store_value(cls, coordinate: XComCoordinate, key: str, value: Any) -> Any:
        index = -1 if coordinate.region_index is None else coordinate.region_index
        return _push(XComId(coordinate.dag_id, coordinate.run_id, coordinate.task_id, key, index), value)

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
        return _push(XComId(dag_id or "", run_id or "", task_id or "", key or "", index), value)

    @staticmethod
    def deserialize_value(result: Any) -> Any:
        reference = reference_in(result.value)
        if reference is None:
            return inline.load(result.value)
        from airflow.providers.common.io_xcom.reading import FileSource

        return FileSource(reference).value()

    @classmethod
    def purge(cls, xcom: Any, *_: Any) -> None:
        """Delete an XCom's files if we wrote them. The stock backend's are left to ``clean``."""
        if reference := Reference.from_row(xcom.value):
            from airflow.providers.common.io_xcom.reading import FileSource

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
        return _path_in(RawRows.get_one(key=key, dag_id=dag_id, task_id=task_id, run_id=run_id, map_index=map_index))

    @classmethod
    async def aget_path(
        cls, *, key: str, dag_id: str, task_id: str, run_id: str, map_index: int | None = None
    ) -> ObjectStoragePath | None:
        """``get_path`` for async tasks and triggers."""
        compat.require_airflow((3, 3), "aget_path")
        row = await RawRows.aget_one(key=key, dag_id=dag_id, task_id=task_id, run_id=run_id, map_index=map_index)
        # Airflow opens S3 with asyncio.run, which cannot be called on the event loop.
        return await asyncio.to_thread(_path_in, row)

    @classmethod
    def get_paths(cls, *, key: str, dag_id: str, task_id: str, run_id: str) -> list[ObjectStoragePath | None]:
        """Return what ``get_path`` gives for each index of a task, in index order."""
        from airflow.providers.common.io_xcom.lookup import every_index

        return [_path_in(found.row) for found in every_index(XComId(dag_id, run_id, task_id, key))]


def _push(xcom: XComId, value: Any) -> Any:
    threshold = -1 if xcom.key == _SCHEDULER_KEY or value is None else settings().threshold
    if threshold:
        row = inline.ordinary_row(value, give_up_at=_QUICK_LOOK_BYTES)
        if row is not inline.NOT_ORDINARY and (threshold < 0 or inline.size_of(row) < threshold):
            return row
    from airflow.providers.common.io_xcom.writing import to_row

    return to_row(xcom, value, threshold)


def _path_in(row: Any) -> ObjectStoragePath | None:
    reference = reference_in(row)
    return object_storage_path(locate(reference)) if reference else None
