"""An S3 server for tests: moto, behind a proxy that shows what the code under test asked of it."""

from __future__ import annotations

import json
import sys
import tempfile
import uuid
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from support.processes import LOOPBACK, Service, free_port, is_listening
from support.proxy import S3Proxy

ACCESS_KEY = "test-access-key"
SECRET_KEY = "test-secret-key"
REGION = "us-east-1"


def s3_client(endpoint: str, **config: Any) -> Any:
    import boto3
    from botocore.config import Config

    return boto3.Session(ACCESS_KEY, SECRET_KEY, region_name=REGION).client(
        "s3", endpoint_url=endpoint, config=Config(proxies={}, **config)
    )


def s3_connection(endpoint: str, **extra: Any) -> str:
    """Return the value of an ``AIRFLOW_CONN_*`` variable."""
    return json.dumps(
        {
            "conn_type": "aws",
            "login": ACCESS_KEY,
            "password": SECRET_KEY,
            "extra": {"endpoint_url": endpoint, "region_name": REGION, **extra},
        }
    )


class S3Server(S3Proxy):
    """Requests to ``endpoint`` are recorded, delayed and refused. Those of ``client`` skip the proxy."""

    def __init__(self) -> None:
        self._port = free_port()
        super().__init__(f"http://{LOOPBACK}:{self._port}")

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="moto-")))
            # In its own process, moto counts in nobody's CPU time or memory, and patches no boto3.
            command = [sys.executable, "-m", "moto.server", "--host", LOOPBACK, "--port", str(self._port)]
            moto = Service("moto", command, folder / "moto.log")
            cleanup.callback(moto.kill)
            moto.start()
            self.client = s3_client(self.upstream)
            moto.wait_until(lambda: is_listening(self._port))
            super().__enter__()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *exc_info: object) -> None:
        with self._cleanup:
            super().__exit__(*exc_info)

    def new_bucket(self) -> str:
        name = f"bucket-{uuid.uuid4().hex[:12]}"
        self.client.create_bucket(Bucket=name)
        return name

    def connection(self, **extra: Any) -> str:
        """Return the value of an ``AIRFLOW_CONN_*`` variable that leads through the proxy."""
        return s3_connection(self.endpoint, **extra)
