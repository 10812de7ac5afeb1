"""The XCom store as DuckDB may see it: read-only, and nothing outside the base path."""

from __future__ import annotations

import re
from typing import Any

from fsspec import AbstractFileSystem

from airflow.providers.common.io_xcom.settings import Location
from airflow.providers.common.io_xcom.storage.connections import resolve, stored_url

_READ_AHEAD = 4 * 2**20


class ConfinedFileSystem(AbstractFileSystem):  # type: ignore[misc]
    """A registered filesystem takes over its whole scheme, so this one refuses other buckets out loud."""

    cachable = False

    def __init__(self, base: Location) -> None:
        super().__init__()
        self.protocol = base.scheme
        self._base = base
        # Files never change, and DuckDB asks about each several times.
        self._infos: dict[str, dict[str, Any]] = {}

    @classmethod
    def _strip_protocol(cls, path: str) -> str:
        return re.sub(r"^[\w+.-]+://", "", stored_url(path)).rstrip("/")

    def info(self, path: str, **_kwargs: Any) -> dict[str, Any]:
        fs, inner = self._resolve(path)
        if inner not in self._infos:
            self._infos[inner] = fs.info(inner) | {"name": self._strip_protocol(path)}
        return self._infos[inner]

    def exists(self, path: str, **_kwargs: Any) -> bool:
        # The inherited method would turn a refusal into "no such file".
        try:
            return bool(self.info(path))
        except FileNotFoundError:
            return False

    def isfile(self, path: str) -> bool:
        return self.exists(path) and self.info(path)["type"] == "file"

    def glob(self, path: str, *_args: Any, **_kwargs: Any) -> list[str]:
        literal = re.sub(r"\[([*?\[])\]", r"\1", path)
        if re.search(r"[*?\[]", re.sub(r"\[[*?\[]\]", "", path)):
            fs, inner = self._resolve(path)
            return list(fs.glob(inner))
        return [self._strip_protocol(literal)] if self.exists(literal) else []

    def modified(self, path: str) -> Any:
        fs, inner = self._resolve(path)
        return self.info(path).get("LastModified") or fs.modified(inner)

    def _open(self, path: str, mode: str = "rb", **_kwargs: Any) -> Any:
        fs, inner = self._resolve(path)
        if mode != "rb":
            raise PermissionError(f"A duckdb_xcom connection only reads the XCom store, and cannot write {path}.")
        return fs.open(inner, "rb", block_size=_READ_AHEAD)

    def _resolve(self, path: str) -> tuple[Any, str]:
        url = stored_url(f"{self._base.scheme}://{self._strip_protocol(path)}")
        if not self._base.name_of(url):
            raise PermissionError(
                f"{url} is outside the XCom store {self._base.url}, and a duckdb_xcom connection lends its"
                " credentials to nothing else. Use a duckdb connection with its own secrets, and xcom_url."
            )
        return resolve(self._base._replace(url=url))
