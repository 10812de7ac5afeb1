"""Emulators of Google Cloud Storage and Azure Blob Storage, each behind a proxy, and the backend on them."""

import base64
import json
import os
import sys
import uuid
from contextlib import ExitStack

from support.backend import Folder
from support.processes import LOOPBACK, Service, free_port, is_listening
from support.proxy import S3Proxy
from support.servers import find_program

# With these and an anonymous connection, no Google client looks for the machine's own credentials.
GOOGLE_ENV = {"NO_GCE_CHECK": "true", "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT": "false"}
os.environ.update(GOOGLE_ENV)
for name in [name for name in os.environ if name.startswith(("AZURE_", "GOOGLE_", "STORAGE_EMULATOR_"))]:
    del os.environ[name]

ACCOUNT = "airflow"
ACCOUNT_KEY = base64.b64encode(b"test-account-key").decode()


class _Emulator(S3Proxy):
    """Requests to ``endpoint`` are recorded, delayed and refused. Those of ``fs`` skip the proxy."""

    def __init__(self, folder):
        self._folder, self._port = folder, free_port()
        # A process keeps one client for each connection id, which would outlive this server.
        self.conn_id = f"store_{self._port}"
        super().__init__(f"http://{LOOPBACK}:{self._port}")

    def __enter__(self):
        with ExitStack() as cleanup:
            server = self._server_process()
            cleanup.callback(server.kill)
            server.start()
            server.wait_until(lambda: is_listening(self._port))
            self.fs = self._filesystem()
            super().__enter__()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *exc_info):
        with self._cleanup:
            super().__exit__(*exc_info)

    def new_bucket(self):
        self.fs.mkdir(name := f"bucket-{uuid.uuid4().hex[:12]}")
        return name


class GCSServer(_Emulator):
    scheme = "gs"

    def connection(self, **login):
        extra = {"project": "test", "gcs.endpoint": self.endpoint} | (login or {"is_anonymous": True})
        return json.dumps({"conn_type": "google_cloud_platform", "extra": extra})

    def _server_process(self):
        command = [sys.executable, "-m", "gcp_storage_emulator", "start", "--in-memory", "--quiet"]
        command += ["--host", LOOPBACK, "--port", self._port]
        return Service("gcs", command, self._folder / "gcs.log", cwd=self._folder)

    def _filesystem(self):
        from gcsfs import GCSFileSystem

        return GCSFileSystem(project="test", token="anon", endpoint_url=self.upstream, use_listings_cache=False)


class AzureServer(_Emulator):
    scheme = "abfs"

    def connection(self, login=f"AccountName={ACCOUNT};AccountKey={ACCOUNT_KEY}"):
        text = f"BlobEndpoint={self.endpoint}/{ACCOUNT};{login}"
        return json.dumps({"conn_type": "wasb", "extra": {"connection_string": text}})

    def _server_process(self):
        return azurite(self._folder, self._port)

    def _filesystem(self):
        from adlfs import AzureBlobFileSystem

        text = f"BlobEndpoint={self.upstream}/{ACCOUNT};AccountName={ACCOUNT};AccountKey={ACCOUNT_KEY}"
        return AzureBlobFileSystem(connection_string=text, use_listings_cache=False)


def azurite(folder, port, *options):
    command = [find_program("azurite-blob"), "--disableTelemetry", "--skipApiVersionCheck", "--silent"]
    command += ["--inMemoryPersistence", "--blobHost", LOOPBACK, "--blobPort", port, *options]
    env = os.environ | {"AZURITE_ACCOUNTS": f"{ACCOUNT}:{ACCOUNT_KEY}"}
    return Service("azurite", command, folder / "azurite.log", cwd=folder, env=env)


class OnEmulator(Folder):
    """The backend on a new bucket, through the provider's own connection."""

    def __init__(self, server, monkeypatch):
        self.server, self.bucket, self._monkeypatch = server, server.new_bucket(), monkeypatch
        self.base = f"{server.scheme}://{server.conn_id}@{self.bucket}/xcom"
        monkeypatch.setenv(f"AIRFLOW_CONN_{server.conn_id.upper()}", server.connection())
        server.reset()

    def files(self):
        self.server.fs.invalidate_cache()
        return sorted(f"{self.server.scheme}://{path}" for path in self.server.fs.find(self.bucket))

    def read(self, url):
        return self.server.fs.cat_file(url)

    def write(self, url, data):
        self.server.fs.pipe_file(url, data)

    def remove(self, url):
        self.server.fs.rm_file(url)
