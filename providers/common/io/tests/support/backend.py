"""The backend in this process, called through the hooks that Airflow calls."""

import json
import os
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from airflow.providers.common.io_xcom.backend import XComObjectStorageBackend as Backend
from airflow.providers.common.io_xcom.compat import conf
from airflow.providers.common.io_xcom.settings import settings

IDS = {"dag_id": "dag", "run_id": "run", "task_id": "task", "key": "return_value"}


def push(value, **ids):
    """Return the row, as it would come back from the database."""
    row = Backend.serialize_value(value, **IDS | ids)
    stored = json.loads(json.dumps(row, allow_nan=False))
    assert stored == row, "Airflow's API takes nothing but JSON's own types"
    return stored


def pull(row):
    return Backend.deserialize_value(SimpleNamespace(value=row))


def purge(row):
    Backend.purge(SimpleNamespace(value=row))


def facts(row):
    return row["__data__"]


def is_reference(row):
    return isinstance(row, dict) and row.get("__classname__", "").endswith(".Reference")


@contextmanager
def in_task():
    """Give ``store_as`` and ``store_file`` the ids that they name files by."""
    from airflow.sdk.execution_time.context import set_current_context

    with set_current_context({"ti": SimpleNamespace(**IDS, map_index=-1)}):
        yield


class _Configured:
    def __enter__(self):
        self.configure(path=self.base, threshold=1, compression="")
        return self

    def __exit__(self, *_):
        self._monkeypatch.undo()
        self._forget()

    def configure(self, **options):
        for name, value in options.items():
            prefix = "XCOM_FILES__" if name in ("deployment", "formats") else "COMMON_IO__XCOM_OBJECTSTORAGE_"
            self._monkeypatch.setenv(f"AIRFLOW__{prefix}{name.upper()}", str(value))
        self._forget()

    @staticmethod
    def _forget():
        settings.cache_clear()
        getattr(conf(), "invalidate_cache", lambda: None)()


class Folder(_Configured):
    def __init__(self, root, monkeypatch):
        self.root, self.base, self._monkeypatch = root, f"file://{root}", monkeypatch

    def files(self):
        return sorted(f"file://{path}" for path in self.root.rglob("*") if path.is_file())

    def read(self, url):
        return Path(url.removeprefix("file://")).read_bytes()

    def write(self, url, data):
        path = Path(url.removeprefix("file://"))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)

    def remove(self, url):
        os.remove(url.removeprefix("file://"))


class OnS3(_Configured):
    def __init__(self, server, monkeypatch, bucket=None):
        self.server, self.bucket, self._monkeypatch = server, bucket or server.new_bucket(), monkeypatch
        if bucket:
            server.client.create_bucket(Bucket=bucket)
        self.base = f"s3://store@{self.bucket}/xcom"
        monkeypatch.setenv("AIRFLOW_CONN_STORE", server.connection())

    def files(self):
        pages = self.server.client.get_paginator("list_objects_v2").paginate(Bucket=self.bucket)
        return [f"s3://{self.bucket}/{entry['Key']}" for page in pages for entry in page.get("Contents", [])]

    def open_uploads(self):
        return self.server.client.list_multipart_uploads(Bucket=self.bucket).get("Uploads", [])

    def read(self, url):
        return self.server.client.get_object(**self._where(url))["Body"].read()

    def write(self, url, data):
        self.server.client.put_object(**self._where(url), Body=data)

    def remove(self, url):
        self.server.client.delete_object(**self._where(url))

    def _where(self, url):
        return {"Bucket": self.bucket, "Key": url.split("/", 3)[3]}


@contextmanager
def restored(folder, bucket, server, monkeypatch):
    """Put a folder of stored files back in their bucket, and give the store and their rows."""
    with OnS3(server, monkeypatch, bucket) as store:
        for file in folder.rglob("*"):
            if file.is_file() and file.name != "rows.json":
                store.write(f"s3://{bucket}/xcom/dag/run/task/{file.relative_to(folder)}", file.read_bytes())
        yield store, json.loads((folder / "rows.json").read_text())
