"""One small class for each kind of store. ``Store`` says what they all do."""

from __future__ import annotations

from typing import Any

from airflow.providers.common.io_xcom.storage.stores.azure import Azure
from airflow.providers.common.io_xcom.storage.stores.base import Store
from airflow.providers.common.io_xcom.storage.stores.folder import Folder, LocalFolder
from airflow.providers.common.io_xcom.storage.stores.gcs import GCS
from airflow.providers.common.io_xcom.storage.stores.s3 import S3

_BY_PACKAGE: dict[str, type[Store]] = {"s3fs": S3, "gcsfs": GCS, "adlfs": Azure}
# On any other store, making a folder could create a missing bucket.
_WITH_FOLDERS = {"sftp", "ssh", "ftp", "smb", "hdfs", "webhdfs"}


def store_for(scheme: str, fs: Any) -> Store:
    """Buckets are told by their fsspec library, since anyone can attach one under another scheme."""
    for parent in type(fs).__mro__:
        if kind := _BY_PACKAGE.get(parent.__module__.partition(".")[0]):
            return kind(fs)
    if scheme == "file":
        return LocalFolder(fs)
    return Folder(fs) if scheme in _WITH_FOLDERS else Store(fs)
