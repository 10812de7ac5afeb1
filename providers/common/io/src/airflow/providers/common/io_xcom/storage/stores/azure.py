"""Azure Blob Storage and Data Lake Storage Gen2, through adlfs and the client that it holds."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine, Iterator
from concurrent.futures import Future
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from typing import Any

from airflow.providers.common.io_xcom.storage.stores.base import Entry, NewFile
from airflow.providers.common.io_xcom.storage.stores.bucket import Bucket, UploadInParts

# Azure's clock may be behind ours, and it refuses a key that is not valid yet.
_CLOCK_SKEW = timedelta(minutes=15)


class Azure(Bucket):
    def begin(self, url: str) -> NewFile:
        return _Upload(self.fs, self.path(url), self._blob(url))

    def files(self, url: str) -> Iterator[Entry]:
        container, prefix = self.split_folder(url)
        client = self.fs.service_client.get_container_client(container)
        pages = client.list_blobs(name_starts_with=prefix or None, include=["metadata"]).by_page()
        while (page := _started(self.fs, _next_page(pages)).result()) is not None:
            for blob in page:
                # With a hierarchical namespace, folders are listed as blobs.
                if "true" not in map((blob.metadata or {}).get, ("hdi_isfolder", "Hdi_isfolder")):
                    yield Entry(blob.name.removeprefix(prefix), blob.size, blob.last_modified.timestamp())

    def sign(self, url: str, seconds: int) -> str:
        from azure.storage.blob import generate_blob_sas

        service, now = self.fs.service_client, datetime.now(UTC)
        expiry = now + timedelta(seconds=seconds)
        if account_key := getattr(service.credential, "account_key", None):
            key = {"account_key": account_key}
        elif hasattr(service.credential, "get_token"):
            key = {"user_delegation_key": self._delegation_key(now - _CLOCK_SKEW, expiry)}
        else:
            raise ValueError("the connection has neither the account's key nor an Entra ID login to sign with")
        token = generate_blob_sas(service.account_name, *self.split(url), permission="r", expiry=expiry, **key)
        return f"{self._blob(url).url}?{token}"

    def account_host(self) -> str:
        """Return the host that Hadoop's driver wants after the container's name."""
        service = self.fs.service_client
        domain = service.primary_hostname.partition(".blob.")[2] or "core.windows.net"
        return f"{service.account_name}.dfs.{domain}"

    def _delegation_key(self, start: datetime, expiry: datetime) -> Any:
        try:
            return _started(self.fs, self.fs.service_client.get_user_delegation_key(start, expiry)).result()
        except Exception as error:
            if getattr(error, "status_code", None) != HTTPStatus.FORBIDDEN:
                raise
            raise ValueError("the connection's login lacks the role Storage Blob Delegator on the account") from error

    def _blob(self, url: str) -> Any:
        return self.fs.service_client.get_blob_client(*self.split(url))


def _started(fs: Any, request: Coroutine[Any, Any, Any]) -> Future[Any]:
    return asyncio.run_coroutine_threadsafe(request, fs.loop)


async def _next_page(pages: Any) -> list[Any] | None:
    page = await anext(pages, None)
    return None if page is None else [blob async for blob in page]


class _Upload(UploadInParts):
    """Blocks that are never committed are no file, and Azure drops them after a week."""

    def __init__(self, fs: Any, path: str, blob: Any) -> None:
        super().__init__()
        self._fs, self._path, self._blob = fs, path, blob

    def _send_whole(self, body: bytearray) -> None:
        self._fs.pipe_file(self._path, bytes(body))

    def _send_part(self, number: int, body: bytearray) -> Future[Any]:
        return _started(self._fs, self._stage(f"{number:06}", bytes(body)))

    async def _stage(self, block_id: str, body: bytes) -> str:
        await self._blob.stage_block(block_id, body)
        return block_id

    def _join(self, results: list[Any]) -> None:
        _started(self._fs, self._blob.commit_block_list(results)).result()
        self._fs.invalidate_cache()
