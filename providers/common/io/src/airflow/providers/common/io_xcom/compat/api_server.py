"""What the routes need of the API server: its check of rights, and the XCom rows in its database."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity
from airflow.api_fastapi.core_api.security import requires_access_dag
from airflow.models import xcom as xcom_models
from airflow.models.dagrun import DagRun
from airflow.models.taskinstance import TaskInstance
from airflow.utils.session import create_session
from sqlalchemy import Text, case, cast, func, select

from airflow.providers.common.io_xcom.compat import AIRFLOW_VERSION

# From this version, an instance's place in a loop or an expansion is a region and an index in that.
_HAS_REGIONS = AIRFLOW_VERSION >= (3, 4)
_ENDED_WELL = ("success", "skipped", "removed")


class Row(NamedTuple):
    run_id: str
    task_id: str
    key: str
    map_index: int
    iteration: int | None
    timestamp: datetime
    value: Any


def right_to_read_xcoms() -> Callable[..., None]:
    """Return a dependency that takes the Dag to authorize from the path parameter ``dag_id``."""
    return requires_access_dag(method="GET", access_entity=DagAccessEntity.XCOM)


def latest_runs(dag_id: str, count: int, **filters: Any) -> list[str]:
    """Return the runs that have such XComs, the latest first."""
    query, xcom, _ = _xcoms(dag_id, **filters)
    runs = select(DagRun.run_id).where(DagRun.dag_id == dag_id, DagRun.run_id.in_(query.with_only_columns(xcom.run_id)))
    order = func.coalesce(DagRun.logical_date, DagRun.run_after).desc(), DagRun.id.desc()
    with create_session(scoped=False) as session:
        return list(session.scalars(runs.order_by(*order).limit(count)))


def rows(dag_id: str, *, max_text: int | None = None, **filters: Any) -> list[Row]:
    """Return the rows of current attempts. A value that is longer than ``max_text`` is left out, as None."""
    query, xcom, index = _xcoms(dag_id, **filters)
    value = xcom.value if max_text is None else case((func.length(cast(xcom.value, Text)) <= max_text, xcom.value))
    attempt = [xcom.task_instance_id] if _HAS_REGIONS else []
    producers = attempt and select(TaskInstance).where(TaskInstance.id.in_(query.with_only_columns(*attempt)))
    query = query.with_only_columns(xcom.run_id, xcom.task_id, xcom.key, index, xcom.timestamp, value, *attempt)
    with create_session(scoped=False) as session:
        found = session.execute(query).all()
        iterations = _iterations(session, producers) if attempt else {}
    return [Row._make((*row[:4], iterations.get(row[-1]) if attempt else None, *row[4:6])) for row in found]


def unfinished(dag_id: str, run_id: str, task_id: str, iteration: int | None) -> dict[int, str | None]:
    """Return the state of each mapped index that has not ended well."""
    state, index = TaskInstance.state, _map_index(TaskInstance)
    query = _instances(dag_id, run_id, task_id).where(index >= 0, state.is_(None) | state.not_in(_ENDED_WELL))
    with create_session(scoped=False) as session:
        iterations = _iterations(session, query)
        found = session.execute(query.with_only_columns(TaskInstance.id, index, state))
        return {number: named for attempt, number, named in found if iterations.get(attempt) == iteration}


def iteration_at(dag_id: str, run_id: str, task_id: str, region_id: UUID, region_index: int | None) -> int | None:
    """Return the loop iteration that a page's address names by its region."""
    if not _HAS_REGIONS:
        return None
    query = _matching(_instances(dag_id, run_id, task_id), TaskInstance, region_id=region_id, region_index=region_index)
    with create_session(scoped=False) as session:
        found = set(_iterations(session, query).values())
    return found.pop() if len(found) == 1 else None


def _xcoms(dag_id: str, map_index: int | None = None, **filters: Any) -> tuple[Any, Any, Any]:
    """Return a query, the entity that it selects, and the expression for its map index."""
    xcom: Any = xcom_models.XComModel
    query: Any = select(xcom)
    if _HAS_REGIONS:
        producers = xcom_models.select_producers(  # type: ignore[no-untyped-call]
            dag_ids=dag_id, run_id=filters.get("run_id"), task_ids=filters.get("task_id"), region_id=None
        )
        query = xcom_models.build_xcom_read_query(producer_ids=producers, key=filters.get("key"))
        xcom = xcom_models.xcom_entity(query)
    query, index = _matching(query, xcom, dag_id=dag_id, **filters), _map_index(xcom)
    return query if map_index is None else query.where(index == map_index), xcom, index


def _instances(dag_id: str, run_id: str | None, task_id: str | None) -> Any:
    return _matching(select(TaskInstance), TaskInstance, dag_id=dag_id, run_id=run_id, task_id=task_id)


def _matching(query: Any, entity: Any, **wanted: Any) -> Any:
    return query.where(*(getattr(entity, name) == value for name, value in wanted.items() if value is not None))


def _map_index(entity: Any) -> Any:
    if not _HAS_REGIONS:
        return entity.map_index
    from airflow.models.task_coordinates import public_map_index_expression

    return public_map_index_expression(entity)


def _iterations(session: Any, instances: Any) -> dict[UUID, int]:
    """Return the iteration of those instances that are in a loop, by their id."""
    if not _HAS_REGIONS:
        return {}
    from airflow.models.dynamic_region import public_region_filter
    from airflow.models.task_coordinates import TaskCoordinateResolver

    names = ("id", "dag_id", "run_id", "task_id", "region_id", "region_index", "dag_version_id")
    query = instances.with_only_columns(*(getattr(TaskInstance, name) for name in names))
    # Resolving loads the Dag, which a task that is merely mapped does not need.
    found = session.execute(query.where(~public_region_filter(TaskInstance))).all()
    resolver = TaskCoordinateResolver.for_dag(None, session)
    return {instance.id: loop[1] for instance in found if (loop := resolver.get_loop_iteration(instance))}
