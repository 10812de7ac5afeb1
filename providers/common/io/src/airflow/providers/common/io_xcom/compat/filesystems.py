"""Airflow's filesystems, without the imports of those that are not needed."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from airflow.providers.common.io_xcom.compat import _module

_S3 = "airflow.providers.amazon.aws.fs.s3"
_GCS = "airflow.providers.google.cloud.fs.gcs"
_AZURE = "airflow.providers.microsoft.azure.fs.adls"
_BY_SCHEME = {"s3": _S3, "gs": _GCS, "abfs": _AZURE, "abfss": _AZURE}
# These share no scheme. Any other module might take one over.
_KNOWN = {_S3, _GCS, _AZURE, "airflow.providers.microsoft.azure.fs.msgraph", "airflow.providers.sftp.fs.sftp"}


def attached(scheme: str, conn_id: str | None) -> Any:
    """Return what ``ObjectStoragePath`` would use. To open one store, Airflow imports every provider's client."""
    from airflow.sdk.io import attach

    store = attach(scheme, conn_id)
    is_untouched = "fs" not in vars(store)
    if is_untouched and scheme in _BY_SCHEME and _BY_SCHEME[scheme] in (found := _registered()) and found <= _KNOWN:
        store.fs = import_module(_BY_SCHEME[scheme]).get_fs(conn_id, {})
    return store.fs


def _registered() -> set[str]:
    """Airflow's own list of these modules imports each one."""
    loading = _module((3, 2), "airflow.sdk._shared.module_loading", "airflow.utils.entry_points")
    providers = (entry_point.load()() for entry_point, _ in loading.entry_points_with_dist("apache_airflow_provider"))
    return {module for provider in providers for module in provider.get("filesystems", ())}
