"""Finds the XCom rows of one task instance in the metadata database."""

from __future__ import annotations

import inspect
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from airflow.models.xcom import XComModel
from airflow.utils.session import create_session
from sqlalchemy import Text, cast, func

from airflow.providers.common.io_xcom.reference import MAX_ROW_BYTES, XComId

# Airflow tells the iterations of a loop apart by region, where it has loops.
_HAS_REGIONS = "region_id" in inspect.signature(XComModel.get_many).parameters
# Databases differ in how they spell JSON.
_MAX_REFERENCE_TEXT = 2 * MAX_ROW_BYTES


@dataclass
class Instance:
    """A task instance, as the address of its page names it."""

    dag_id: str
    run_id: str
    task_id: str
    map_index: int = -1
    region_id: UUID | None = None
    region_index: int | None = None

    def xcom(self, key: str) -> XComId:
        return XComId(self.dag_id, self.run_id, self.task_id, key, self.map_index)

    def rows(self, key: str | None = None) -> dict[str, Any]:
        """Return rows by key, leaving in the database those that are too long to be references."""
        where: dict[str, Any] = {"map_indexes": self.map_index}
        if _HAS_REGIONS and self.region_id is not None:
            index = self.map_index if self.region_index is None else self.region_index
            where = {"region_id": self.region_id, "map_indexes": index}
        query = self._query(key=key, **where)
        value = query.column_descriptions[0]["entity"].value
        with create_session(scoped=False) as session:
            short = session.scalars(query.where(func.length(cast(value, Text)) <= _MAX_REFERENCE_TEXT))
            return {row.key: row.value for row in short}

    def lacks_iteration(self) -> bool:
        """Tell whether the task pushed inside a loop, and no iteration is named."""
        if not _HAS_REGIONS or self.region_id is not None:
            return False
        with create_session(scoped=False) as session:
            outside, anywhere = self._query().exists(), self._query(region_id=None).exists()
            return bool(session.scalar(anywhere.select()) and not session.scalar(outside.select()))

    def _query(self, **where: Any) -> Any:
        return XComModel.get_many(dag_ids=self.dag_id, run_id=self.run_id, task_ids=self.task_id, **where)
