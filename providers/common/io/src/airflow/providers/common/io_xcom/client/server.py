"""Requests to one API server, and plain words for what goes wrong with them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any
from urllib.parse import quote

import httpx

from airflow.providers.common.io_xcom.errors import XComFileError

# Longer than the API server waits for its store, so that its own message arrives.
_TIMEOUT = httpx.Timeout(90, connect=10)
_ERRORS: dict[int, type[Exception]] = {400: ValueError, 404: LookupError, 409: XComFileError, 422: ValueError}


class Server:
    """Redirects are never followed, so the token and the password reach no other host."""

    def __init__(self, url: str, token: str | None, username: str | None, password: str | None, verify: Any) -> None:
        if bool(token) == bool(username) or (username and password is None):
            raise TypeError("Client needs either token=, or username= and password=.")
        self.url = _base_url(url)
        self._token = token and token.strip().removeprefix("Bearer ").strip()
        self._login = username and {"username": username, "password": password}
        self._http = httpx.Client(base_url=self.url, timeout=_TIMEOUT, verify=verify, follow_redirects=False)

    def close(self) -> None:
        self._http.close()

    def json(self, dag_id: str, route: str, **query: Any) -> Any:
        with self.stream(dag_id, route, **query) as response:
            response.read()
            return response.json()

    @contextmanager
    def stream(self, dag_id: str, route: str, **query: Any) -> Iterator[httpx.Response]:
        path = f"/xcom-files/dags/{quote(dag_id, safe='')}/{route}"
        given = {name: value for name, value in query.items() if value is not None}
        try:
            response = self._get(path, given)
            if self._login and _is_signed_out(response):
                self._token = None
                response = self._get(path, given)
            with closing(response):
                self._check(response, dag_id)
                yield response
        except httpx.RemoteProtocolError as error:
            raise XComFileError(
                f"{self.url} broke off its answer ({error}). Try again. If the file is damaged, its log says so."
            ) from error
        except httpx.RequestError as error:
            raise ConnectionError(f"Cannot reach {self.url}: {error}. Check the address and your network.") from error

    def _get(self, path: str, query: dict[str, Any]) -> httpx.Response:
        self._token = self._token or self._sign_in()
        headers = {"Authorization": f"Bearer {self._token}"}
        response = self._http.send(self._http.build_request("GET", path, params=query, headers=headers), stream=True)
        if not response.is_success:
            response.read()
        return response

    def _sign_in(self) -> str:
        response = self._http.post("/auth/token", json=self._login)
        if token := _field(response, "access_token"):
            return token
        self._require_airflow(response)
        raise PermissionError(
            f"{self.url} refused the username and password ({_reason(response)}). Check them, or give token=."
        )

    def _check(self, response: httpx.Response, dag_id: str) -> None:
        if "X-XCom-Files" not in response.headers:
            self._require_airflow(response)
            raise ConnectionError(
                f"The Airflow at {self.url} does not have the xcom_files plugin. Install or upgrade"
                " airflow-provider-xcom-files on its API server, and restart that."
            )
        if _is_signed_out(response):
            raise PermissionError(
                f"{self.url} refused the token ({_reason(response)}). Get a new one, or give username= and password=."
            )
        if response.status_code == httpx.codes.FORBIDDEN:
            raise PermissionError(f"You may not read the XComs of Dag {dag_id!r}. Ask an administrator of {self.url}.")
        if not response.is_success:
            raise _ERRORS.get(response.status_code, ConnectionError)(_reason(response))

    def _require_airflow(self, response: httpx.Response) -> None:
        """Explain an answer that is not ours, unless it comes from an Airflow that works."""
        if response.is_redirect:
            raise ConnectionError(
                f"{self.url} redirects to {response.headers.get('Location')}, and the client follows no redirect."
                " If that is your Airflow, give its address."
            )
        if response.is_server_error:
            raise ConnectionError(f"{self.url} answered with {_reason(response)}. Try again later.")
        if not _field(self._http.get("/api/v2/version"), "version"):
            raise ConnectionError(
                f"{self.url} is not the API server of an Airflow 3. Give the address of its home page."
            )


def _base_url(text: str) -> str:
    try:
        url = httpx.URL(text.strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or url.userinfo:
        raise ValueError(
            "Client needs the address of Airflow with no login in it, such as https://airflow.example.com."
        )
    return str(url.copy_with(query=None, fragment=None)).rstrip("/").removesuffix("/api/v2")


def _is_signed_out(response: httpx.Response) -> bool:
    """Airflow answers 403 also to a token that it does not know."""
    return response.status_code == 401 or (response.status_code == 403 and "token" in _reason(response).lower())


def _reason(response: httpx.Response) -> str:
    return _field(response, "detail") or f"status {response.status_code}"


def _field(response: httpx.Response, name: str) -> str | None:
    try:
        return str(response.json()[name])
    except (ValueError, TypeError, KeyError):
        return None
