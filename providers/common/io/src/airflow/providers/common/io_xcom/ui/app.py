"""The app that the API server mounts: the tab's page, which holds no data, and the routes that do."""

from __future__ import annotations

import logging
from importlib.resources import files

from fastapi import APIRouter, FastAPI, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from airflow.providers.common.io_xcom.errors import SettingError, XComFileError
from airflow.providers.common.io_xcom.ui import routes
from airflow.providers.common.io_xcom.ui.patience import SilentStoreError
from airflow.providers.common.io_xcom.values.vetting import RefusedError

_PAGE_FILES = {
    "index.html": "text/html",
    "tab.css": "text/css",
    "tab.js": "text/javascript",
    "airflow.js": "text/javascript",
    "elements.js": "text/javascript",
    "preview.js": "text/javascript",
}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; base-uri 'none';"
        " form-action 'none'; frame-ancestors 'self'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    # Airflow answers an unknown address with its own page, so this is how a client knows that the plugin is there.
    "X-XCom-Files": "1",
}

_log = logging.getLogger(__name__)
_page = APIRouter()


def create_app() -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.include_router(routes.router)
    app.include_router(_page)
    app.add_middleware(_SafeHeaders)
    for kind in (RefusedError, XComFileError, SilentStoreError, LookupError, TypeError, ValueError, RecursionError):
        app.add_exception_handler(kind, _explained)
    return app


@_page.get("/")
def _index() -> Response:
    return _page_file("index.html")


@_page.get("/{name}")
def _page_file(name: str) -> Response:
    if name not in _PAGE_FILES:
        raise HTTPException(404)
    return Response((files(__package__) / "static" / name).read_bytes(), media_type=_PAGE_FILES[name])


def _explained(_request: Request, error: Exception) -> Response:
    if isinstance(error, RefusedError | XComFileError | SilentStoreError):
        return JSONResponse({"detail": str(error)}, 504 if isinstance(error, SilentStoreError) else 409)
    _log.error("An XCom's file could not be served", exc_info=error)
    if isinstance(error, SettingError):
        # The message can quote the configuration, which takes other rights to see.
        return JSONResponse({"detail": "The API server is not set up to read XCom files. Its log says why."}, 503)
    return JSONResponse({"detail": "This XCom's description of its file is not well formed."}, 409)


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
