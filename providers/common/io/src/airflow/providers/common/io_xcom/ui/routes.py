"""The routes that give data, to the tab and to ``Client``. Each needs the right to read the Dag's XComs."""

from __future__ import annotations

import asyncio
import json
from dataclasses import asdict, dataclass
from functools import partial
from typing import Annotated, Any
from uuid import UUID

from fastapi import APIRouter, Depends, HTTPException, Query, Response

from airflow.providers.common.io_xcom.compat import api_server
from airflow.providers.common.io_xcom.compat.api_server import Row
from airflow.providers.common.io_xcom.errors import XComFileError
from airflow.providers.common.io_xcom.preview import column_types, preview
from airflow.providers.common.io_xcom.reference import MAX_ROW_BYTES, Reference, XComId
from airflow.providers.common.io_xcom.ui import download
from airflow.providers.common.io_xcom.ui.patience import THREADS, patiently
from airflow.providers.common.io_xcom.values.members import Member, has_members
from airflow.providers.common.io_xcom.values.vetting import RefusedError, described, pinned, vetted, vetted_members

# Databases differ in how they spell JSON.
_MAX_REFERENCE_TEXT = 2 * MAX_ROW_BYTES
_MAX_LISTED_MEMBERS = 200
_STORE_SECONDS = 20
_DOWNLOAD_SECONDS = 60

Key = Annotated[str, Query(min_length=1)]
MemberNumber = Annotated[int | None, Query(ge=0)]

router = APIRouter(prefix="/dags/{dag_id}", dependencies=[Depends(api_server.right_to_read_xcoms())])


@dataclass
class Instance:
    """A task instance. The address of a page names a loop's iteration by a region."""

    dag_id: str
    run_id: str
    task_id: str
    map_index: int = -1
    iteration: int | None = None
    region_id: UUID | None = None
    region_index: int | None = None

    def __post_init__(self) -> None:
        if self.region_id:
            region = self.region_id, self.region_index
            self.iteration = api_server.iteration_at(self.dag_id, self.run_id, self.task_id, *region)

    def xcom(self, key: str) -> XComId:
        return XComId(self.dag_id, self.run_id, self.task_id, key, self.map_index)

    def rows(self, key: str | None = None) -> list[Row]:
        where = {"run_id": self.run_id, "task_id": self.task_id, "map_index": self.map_index, "key": key}
        return _of_iteration(api_server.rows(self.dag_id, max_text=_MAX_REFERENCE_TEXT, **where), self.iteration)


InstanceDep = Annotated[Instance, Depends()]


def _reference(instance: InstanceDep, key: Key) -> Reference:
    for row in instance.rows(key):
        if reference := vetted(row.value, instance.xcom(key)):
            return reference
    raise HTTPException(404, f"{instance.xcom(key)} does not exist, or is not stored in a file.")


ReferenceDep = Annotated[Reference, Depends(_reference)]


@router.get("/xcoms")
def _of_instance(instance: InstanceDep) -> dict[str, Any]:
    """Describe an instance's XComs from their rows alone."""
    rows = sorted(instance.rows(), key=lambda row: (row.key != "return_value", row.key))
    entries = [_entry(instance.dag_id, row) | {"python": _call(instance, row.key)} for row in rows]
    return {"iteration": instance.iteration, "xcoms": entries}


@router.get("/members")
async def _members(reference: ReferenceDep) -> dict[str, Any]:
    members = await patiently(lambda: vetted_members(reference), _STORE_SECONDS)
    listed = [
        _facts(member.reference) | {"place": member.place, "extension": member.extension}
        for member in members[:_MAX_LISTED_MEMBERS]
    ]
    return {"count": len(members), "size": _size(members), "members": listed}


@router.get("/preview")
async def _preview(
    reference: ReferenceDep, member: MemberNumber = None, limit: Annotated[int, Query(ge=0, le=200)] = 20
) -> dict[str, Any]:
    def read() -> dict[str, Any]:
        members = vetted_members(reference)
        names = {each.reference.path: f"<{each.reference.format} file: {each.place}>" for each in members[1:]}
        chosen = _numbered(members, member or 0).reference
        with pinned(chosen) as stored:
            return asdict(preview(chosen, limit, names, stored)) | {"types": column_types(chosen)}

    return await patiently(read, _STORE_SECONDS)


@router.get("/download")
async def _download(instance: InstanceDep, key: Key, reference: ReferenceDep, member: MemberNumber = None) -> Response:
    def begin() -> Response:
        if member is None:
            return download.response(download.whole(reference), instance.xcom(key))
        chosen = _numbered(vetted_members(reference), member)
        return download.response(download.single(chosen), instance.xcom(key), chosen.place)

    return await patiently(begin, _DOWNLOAD_SECONDS)


def _recent_rows(
    dag_id: str, run_id: str | None = None, task_id: str | None = None, runs: Annotated[int, Query(ge=1)] = 1
) -> list[Row]:
    return [
        row
        for run in api_server.latest_runs(dag_id, runs, run_id=run_id, task_id=task_id)
        for row in sorted(
            api_server.rows(dag_id, max_text=_MAX_REFERENCE_TEXT, run_id=run, task_id=task_id), key=_order
        )
    ]


@router.get("/index")
async def _of_dag(dag_id: str, rows: Annotated[list[Row], Depends(_recent_rows)]) -> list[dict[str, Any]]:
    """Describe the XComs of a Dag's latest runs. Only the size of a value with parts can need the store."""
    entries = [_entry(dag_id, row) for row in rows]
    for row, entry in zip(rows, entries, strict=True):
        if entry.get("has_members") and (reference := vetted(row.value, _xcom(dag_id, row))):
            try:
                entry["size"] = _size(await patiently(partial(vetted_members, reference), _STORE_SECONDS))
            except (RefusedError, XComFileError):
                # One damaged value must not hide the others. Reading it gives the reason.
                entry["size"] = None
    return entries


def _pulled_rows(
    dag_id: str,
    task_id: str,
    key: Key,
    run_id: str | None = None,
    map_index: int | None = None,
    iteration: int | None = None,
) -> list[Row]:
    """Find what a pull would: one row, or those of all mapped indexes, in order."""
    where: dict[str, Any] = {"task_id": task_id, "key": key, "map_index": map_index}
    if not (runs := api_server.latest_runs(dag_id, 1, run_id=run_id, **where)):
        return []
    rows = sorted(_of_iteration(api_server.rows(dag_id, run_id=runs[0], **where), iteration), key=_order)
    if rows and map_index is None and (gaps := api_server.unfinished(dag_id, runs[0], task_id, iteration)):
        index, state = min(gaps.items())
        raise HTTPException(
            404,
            f"Task {task_id!r} in run {runs[0]!r} is not whole: index {index} is {state or 'not started'}."
            " Wait for it, give another run_id=, or read one index with map_index=.",
        )
    return rows


@router.get("/rows")
async def _rows(dag_id: str, rows: Annotated[list[Row], Depends(_pulled_rows)]) -> Response:
    """Give small values as they are stored, and for the others a reference with all its details."""

    async def held(row: Row) -> dict[str, Any]:
        which = {"run_id": row.run_id, "map_index": row.map_index}
        if not (reference := vetted(row.value, _xcom(dag_id, row))):
            return which | {"row": row.value}
        return which | {"reference": (await patiently(partial(described, reference), _STORE_SECONDS)).to_row()}

    found: list[dict[str, Any]] = []
    for start in range(0, len(rows), THREADS):
        found += await asyncio.gather(*map(held, rows[start : start + THREADS]))
    # FastAPI's own encoder refuses lone surrogates and NaN.
    return Response(json.dumps(found), media_type="application/json")


def _of_iteration(rows: list[Row], iteration: int | None) -> list[Row]:
    looped = sorted({row.iteration for row in rows if row.iteration is not None})
    if looped and iteration is None:
        raise HTTPException(400, f"This task runs in a loop. Choose an iteration from {looped[0]} to {looped[-1]}.")
    return [row for row in rows if row.iteration == iteration]


def _order(row: Row) -> tuple[str, int, int, str]:
    return row.task_id, row.iteration or 0, row.map_index, row.key


def _xcom(dag_id: str, row: Row) -> XComId:
    return XComId(dag_id, row.run_id, row.task_id, row.key, row.map_index)


def _entry(dag_id: str, row: Row) -> dict[str, Any]:
    entry = {name: value for name, value in row._asdict().items() if name != "value"}
    try:
        reference = vetted(row.value, _xcom(dag_id, row))
    except RefusedError as refusal:
        return entry | {"refusal": str(refusal)}
    return entry | _facts(reference) | {"has_members": has_members(reference)} if reference else entry


def _facts(reference: Reference) -> dict[str, Any]:
    columns = reference.details.get("columns")
    facts = {name: getattr(reference, name) for name in ("path", "format", "extension", "compression", "size", "rows")}
    return facts | {"column_count": len(columns) if isinstance(columns, list) else None}


def _size(members: list[Member]) -> int:
    return sum(member.reference.size or 0 for member in members)


def _numbered(members: list[Member], number: int) -> Member:
    if number >= len(members):
        raise HTTPException(404, f"This XCom has {len(members)} files.")
    return members[number]


def _call(instance: Instance, key: str) -> str:
    """Spell the ``Client`` call for an XCom."""
    usual = {"key": "return_value", "map_index": -1, "iteration": None}
    given = {"run_id": instance.run_id, "key": key, "map_index": instance.map_index, "iteration": instance.iteration}
    options = ", ".join(f"{name}={value!r}" for name, value in given.items() if value != usual.get(name))
    return f"client.value({instance.dag_id!r}, {instance.task_id!r}, {options})"
