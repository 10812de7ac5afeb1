"""Fixtures for every kind of store."""

import uuid

import pytest

from support.clouds import AzureServer, GCSServer, OnEmulator
from support.sftp import OnSFTP, SFTPServer

_CLOUDS = [pytest.param(name, marks=pytest.mark.clouds) for name in ("gcs", "azure")]


@pytest.fixture(scope="session")
def sftp_server(tmp_path_factory):
    with SFTPServer(tmp_path_factory.mktemp("sftp")) as server:
        yield server


@pytest.fixture(scope="session")
def gcs_server(tmp_path_factory):
    with GCSServer(tmp_path_factory.mktemp("gcs")) as server:
        yield server


@pytest.fixture(scope="session")
def azure_server(tmp_path_factory):
    with AzureServer(tmp_path_factory.mktemp("azure")) as server:
        yield server


@pytest.fixture
def sftp(sftp_server, monkeypatch):
    with OnSFTP(sftp_server, f"xcom-{uuid.uuid4().hex}", monkeypatch) as store:
        yield store


@pytest.fixture
def gcs(gcs_server, monkeypatch):
    with OnEmulator(gcs_server, monkeypatch) as store:
        yield store


@pytest.fixture
def azure(azure_server, monkeypatch):
    with OnEmulator(azure_server, monkeypatch) as store:
        yield store


@pytest.fixture(params=["folder", "s3", "sftp", *_CLOUDS])
def any_store(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["s3", *_CLOUDS])
def bucket(request):
    """An object store, whose ``server`` records and refuses requests."""
    return request.getfixturevalue(request.param)
