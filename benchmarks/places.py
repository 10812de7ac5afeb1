"""The stores that the benchmark writes to, as Airflow settings."""

import os
import tempfile
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from support.dag_runs import OUR_BACKEND, STOCK_BACKEND
from support.processes import LOOPBACK, free_port
from support.proxy import S3Proxy
from support.s3 import s3_client, s3_connection
from support.servers import SeaweedFS

BUCKET = "benchmark"
BACKENDS = {"ours": OUR_BACKEND, "stock": STOCK_BACKEND, "default": "airflow.sdk.bases.xcom.BaseXCom"}


class Places(ExitStack):
    def __init__(self):
        super().__init__()
        self.root = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="xcom-benchmark-")))

    @cached_property
    def endpoint(self):
        (folder := self.root / "seaweedfs").mkdir()
        server = SeaweedFS(folder, self.root / "seaweedfs.log", free_port())
        self.callback(server.kill)
        server.start()
        server.wait_until(server.is_ready)
        endpoint = f"http://{LOOPBACK}:{server.port}"
        s3_client(endpoint).create_bucket(Bucket=BUCKET)
        return endpoint

    @cached_property
    def slow_endpoint(self):
        proxy = self.enter_context(S3Proxy(self.endpoint))
        proxy.delay = 0.03
        return proxy.endpoint

    def env(self, store="folder", *, threshold=1, compression="", backend=OUR_BACKEND):
        """``store`` is ``folder``, ``S3``, or ``slow S3``, which adds 30 ms to each request."""
        settings = {
            "AIRFLOW_HOME": str(self.root / "airflow"),
            "AIRFLOW__COMMON_IO__XCOM_OBJECTSTORAGE_COMPRESSION": compression,
            "AIRFLOW__COMMON_IO__XCOM_OBJECTSTORAGE_PATH": f"file://{self.root}/xcom",
            "AIRFLOW__COMMON_IO__XCOM_OBJECTSTORAGE_THRESHOLD": str(threshold),
            "AIRFLOW__CORE__XCOM_BACKEND": backend,
            "AIRFLOW__LOGGING__LOGGING_LEVEL": "ERROR",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "NO_PROXY": "*",
            "TMPDIR": str(self.root),
        }
        if store != "folder":
            settings["AIRFLOW__COMMON_IO__XCOM_OBJECTSTORAGE_PATH"] = f"s3://store@{BUCKET}/xcom"
            settings["AIRFLOW_CONN_STORE"] = s3_connection(self.endpoint if store == "S3" else self.slow_endpoint)
        return settings
