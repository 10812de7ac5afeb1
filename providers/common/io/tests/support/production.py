"""Airflow as it is deployed: PostgreSQL, Redis, Celery workers and a real S3 server."""

from __future__ import annotations

import signal
import tempfile
from collections.abc import Mapping
from pathlib import Path

from support.processes import LOOPBACK, free_port
from support.proxy import S3Proxy
from support.s3 import s3_client, s3_connection
from support.servers import Postgres, Redis, SeaweedFS
from support.stack import Stack

WORKERS = ("worker-1", "worker-2")


class ProductionStack(Stack):
    """A ``Stack`` whose XCom path is ``xcom_path``, in SeaweedFS. ``env`` chooses backend and threshold.

    The connection ``xcom_store`` leads straight to the store, as does ``client``. The connection
    ``xcom_store_proxied`` leads through ``proxy``, which can record, delay and refuse requests.
    Every worker serves the default queue, and a queue of its own name.
    """

    bucket = "xcom"
    xcom_path = f"s3://xcom_store@{bucket}/xcom"

    def __init__(self, home: Path, dags_folder: Path, env: Mapping[str, str] | None = None) -> None:
        self._ports = {name: free_port() for name in ("postgres", "redis", "seaweedfs")}
        self.endpoint = f"http://{LOOPBACK}:{self._ports['seaweedfs']}"
        self.client = s3_client(self.endpoint)
        self.proxy = S3Proxy(self.endpoint)
        super().__init__(home, dags_folder, env)

    def stop_store(self) -> None:
        """SIGKILL the store, whatever it is doing. Its files and its port stay."""
        self._store.kill()

    def start_store(self) -> None:
        """Return once the store takes writes, which is about 17 s. For a shorter outage, use ``proxy``."""
        self._store.start()
        self._store.wait_until(self._store.is_ready)

    def worker_of(self, dag_id: str, run_id: str, task_id: str, map_index: int = -1) -> str:
        """Wait until a task is running, and return the name of its worker."""

        def host() -> str | None:
            for ti in self.task_instances(dag_id, run_id):
                if (ti["task_id"], ti["map_index"], ti["state"]) == (task_id, map_index, "running"):
                    return ti["hostname"]
            return None

        return self._until(host, f"task {task_id!r} to run", 120)

    def kill_worker(self, name: str) -> None:
        """SIGKILL a worker and the tasks that it is running."""
        self.services[name].kill()
        (self.home / f"{name}.pid").unlink(missing_ok=True)

    def start_worker(self, name: str) -> None:
        worker = self.services[name]
        starts = self._count_starts(name)
        worker.start()
        worker.wait_until(lambda: self._count_starts(name) > starts)

    def _settings(self) -> dict[str, str]:
        database = f"postgresql+psycopg2://airflow@{LOOPBACK}:{self._ports['postgres']}/postgres"
        return super()._settings() | {
            "AIRFLOW_CONN_XCOM_STORE": s3_connection(self.endpoint),
            "AIRFLOW__CELERY__BROKER_URL": f"redis://{LOOPBACK}:{self._ports['redis']}/0",
            "AIRFLOW__CELERY__RESULT_BACKEND": f"db+{database}",
            "AIRFLOW__CELERY__SYNC_PARALLELISM": "1",
            "AIRFLOW__CELERY__WORKER_CONCURRENCY": "2",
            "AIRFLOW__COMMON_IO__XCOM_OBJECTSTORAGE_PATH": self.xcom_path,
            "AIRFLOW__CORE__EXECUTOR": "CeleryExecutor",
            "AIRFLOW__CORE__HOSTNAME_CALLABLE": "host_name.host_name",
            "AIRFLOW__CORE__PARALLELISM": "16",
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": database,
            # Notice a killed worker's tasks in half a minute instead of five.
            "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT": "30",
            "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT_DETECTION_INTERVAL": "2",
            "AIRFLOW__WORKERS__MIN_HEARTBEAT_INTERVAL": "1",
        }

    def _start_infrastructure(self) -> None:
        # Airflow imports from its config folder. This gives each worker a host name of its own.
        (self._folder("config") / "host_name.py").write_text(
            "import os\n\n\ndef host_name():\n    return os.environ.get('STACK_HOST_NAME', 'localhost')\n"
        )
        # PostgreSQL may run as another user, who cannot enter pytest's temporary folders.
        cluster = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="postgres-")))
        self._store = SeaweedFS(self._folder("seaweedfs"), self._log("seaweedfs"), self._ports["seaweedfs"])
        postgres = Postgres(cluster, self._log("postgres"), self._ports["postgres"])
        redis = Redis(self._folder("redis"), self._log("redis"), self._ports["redis"])
        for server in (self._store, postgres, redis):
            self._start(server)
        # Killed outright, PostgreSQL would leave its shared memory behind.
        self._cleanup.callback(postgres.stop, signal.SIGQUIT)
        self._cleanup.enter_context(self.proxy)
        self.env.setdefault("AIRFLOW_CONN_XCOM_STORE_PROXIED", s3_connection(self.proxy.endpoint))
        for server in (postgres, redis):
            server.wait_until(server.is_ready)

    def _start_airflow(self) -> None:
        super()._start_airflow()
        # The store is slow to take its first writes, so it was left to warm up meanwhile.
        self._store.wait_until(self._store.is_ready)
        self.client.create_bucket(Bucket=self.bucket)
        self._until(lambda: all(map(self._count_starts, WORKERS)), "the workers to start", 120)

    def _start_workers(self) -> None:
        for name in WORKERS:
            options = ["--celery-hostname", f"{name}@localhost", "--queues", f"default,{name}"]
            options += ["--pid", str(self.home / f"{name}.pid"), "--skip-serve-logs"]
            options += ["--without-gossip", "--without-mingle"]
            self._start_component(name, "celery", "worker", *options, STACK_HOST_NAME=name)

    def _count_starts(self, name: str) -> int:
        return self._log(name).read_text(errors="replace").count(f"{name}@localhost ready.")

    def _folder(self, name: str) -> Path:
        (folder := self.home / name).mkdir(exist_ok=True)
        return folder
