"""The tab's routes. The page itself holds no data, and all that do need the right to read the Dag's XComs."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from importlib.resources import files
from typing import Annotated, Any

from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity
from airflow.api_fastapi.core_api.security import requires_access_dag
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query, Response
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from airflow.providers.common.io_xcom.errors import SettingError, XComFileError
from airflow.providers.common.io_xcom.preview import column_types, preview
from airflow.providers.common.io_xcom.reference import Reference
from airflow.providers.common.io_xcom.ui.download import download
from airflow.providers.common.io_xcom.ui.instance import Instance
from airflow.providers.common.io_xcom.ui.vetting import RefusedError, pinned, vetted

_PAGE_FILES = {
    "index.html": "text/html",
    "tab.css": "text/css",
    "tab.js": "text/javascript",
    "airflow.js": "text/javascript",
}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; base-uri 'none';"
        " form-action 'none'; frame-ancestors 'self'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

InstanceDep = Annotated[Instance, Depends()]
Key = Annotated[str, Query(min_length=1)]

_log = logging.getLogger(__name__)
_page = APIRouter()
# Airflow takes the Dag to authorize from the same path parameter as the routes do.
_data = APIRouter(
    prefix="/dags/{dag_id}",
    dependencies=[Depends(requires_access_dag(method="GET", access_entity=DagAccessEntity.XCOM))],
)


def create_app() -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.include_router(_data)
    app.include_router(_page)
    app.add_middleware(_SafeHeaders)
    return app


@_page.get("/")
def _index() -> Response:
    return _page_file("index.html")


@_page.get("/{name}")
def _page_file(name: str) -> Response:
    if name not in _PAGE_FILES:
        raise HTTPException(404)
    return Response((files(__package__) / "static" / name).read_bytes(), media_type=_PAGE_FILES[name])


@_data.get("/xcoms")
def _list(instance: InstanceDep) -> dict[str, Any]:
    """Describe the stored XComs from their rows alone."""
    rows, entries = instance.rows(), []
    if not rows and instance.lacks_iteration():
        raise HTTPException(400, "This task runs in a loop. Choose an iteration to see its files.")
    with _explained():
        for key in sorted(rows, key=lambda key: (key != "return_value", key)):
            try:
                if reference := vetted(rows[key], instance.xcom(key)):
                    entries.append({"key": key, **_facts(reference)})
            except RefusedError as refusal:
                entries.append({"key": key, "refusal": str(refusal)})
    return {"xcoms": entries}


@_data.get("/preview")
def _preview(instance: InstanceDep, key: Key, limit: Annotated[int, Query(ge=0, le=200)] = 20) -> dict[str, Any]:
    with _explained(), pinned(_reference(instance, key)) as reference:
        return asdict(preview(reference, limit)) | {"types": column_types(reference)}


@_data.get("/download")
def _download(instance: InstanceDep, key: Key) -> Response:
    with _explained():
        return download(_reference(instance, key), instance.xcom(key))


def _facts(reference: Reference) -> dict[str, Any]:
    columns = reference.details.get("columns")
    facts = {name: getattr(reference, name) for name in ("path", "format", "compression", "size", "rows")}
    return facts | {"column_count": len(columns) if isinstance(columns, list) else None}


def _reference(instance: Instance, key: str) -> Reference:
    reference = vetted(instance.rows(key).get(key), instance.xcom(key))
    if reference is None:
        raise HTTPException(404, f"{instance.xcom(key)} does not exist, or is not stored in a file.")
    return reference


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (RefusedError, XComFileError) as error:
        raise HTTPException(409, str(error)) from error
    except SettingError as error:
        # The message can quote the configuration, which takes other rights to see.
        _log.exception("XCom files cannot be served")
        raise HTTPException(503, "The API server is not set up to read XCom files. Its log says why.") from error
    except (LookupError, TypeError, ValueError, RecursionError) as error:
        _log.exception("An XCom's description of its file could not be used")
        raise HTTPException(409, "This XCom's description of its file is not well formed.") from error


class _SafeHeaders:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        await self._app(scope, receive, send_with_headers)
