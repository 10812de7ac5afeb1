"""A real Airflow for tests: API server, scheduler, Dag processor and triggerer, driven over REST."""

from __future__ import annotations

import json
import os
import secrets
import subprocess
import sys
import uuid
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import quote

import httpx

from support.processes import LOOPBACK, Service, free_port, is_listening, tail, wait_for

PASSWORDS = {"admin": "admin-password", "viewer": "viewer-password"}

T = TypeVar("T")

_SETTINGS = {
    "AIRFLOW__API__HOST": LOOPBACK,
    "AIRFLOW__API__WORKERS": "1",
    # Airflow 3.0 signs with no issuer by default, which current PyJWT refuses.
    "AIRFLOW__API_AUTH__JWT_ISSUER": "airflow-under-test",
    "AIRFLOW__CORE__AUTH_MANAGER": ("airflow.api_fastapi.auth.managers.simple.simple_auth_manager.SimpleAuthManager"),
    "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "False",
    "AIRFLOW__CORE__EXECUTOR": "LocalExecutor",
    # With a key, Airflow 3.0 cannot load a password under current releases of cryptography.
    "AIRFLOW__CORE__FERNET_KEY": "",
    "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
    "AIRFLOW__CORE__PARALLELISM": "3",
    "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": "admin:admin,viewer:viewer",
    # Look for new files often, but do not spend the tests' CPU on parsing old ones again.
    "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "3600",
    "AIRFLOW__DAG_PROCESSOR__PARSING_PROCESSES": "2",
    "AIRFLOW__DAG_PROCESSOR__REFRESH_INTERVAL": "2",
    "AIRFLOW__DAG_PROCESSOR__BUNDLE_REFRESH_CHECK_INTERVAL": "1",
    "AIRFLOW__LOGGING__COLORED_CONSOLE_LOG": "False",
    "AIRFLOW__SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": "0.2",
    "AIRFLOW__SCHEDULER__USE_JOB_SCHEDULE": "False",
    # The API server warms up at the first task's request, which is slow on a busy machine.
    "AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT": "180",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "NO_PROXY": "*",
    "no_proxy": "*",
    "PYTHONUNBUFFERED": "1",
}


class Stack:
    """The Airflow of this interpreter, on SQLite and the local executor, with all its state in ``home``.

    ``env`` adds to and overrides the settings. The caller's own ``AIRFLOW*`` and ``AWS*`` variables
    are not inherited.
    """

    def __init__(self, home: Path, dags_folder: Path, env: Mapping[str, str] | None = None) -> None:
        self.home = Path(home).resolve()
        self.dags_folder = Path(dags_folder).resolve()
        self._port = free_port()
        self.url = f"http://{LOOPBACK}:{self._port}"
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("AIRFLOW", "AWS"))}
        self.env = inherited | self._settings() | dict(env or {})
        self.services: dict[str, Service] = {}
        self._tokens: dict[str, str] = {}
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        try:
            (self.home / "services").mkdir(parents=True, exist_ok=True)
            self._start_infrastructure()
            self._start_airflow()
        except BaseException:
            self._cleanup.close()
            raise
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._cleanup.close()

    def api(self, method: str, path: str, user: str | None = "admin", **kwargs: Any) -> httpx.Response:
        """Request a path of the API server, such as ``/api/v2/dags``. ``user=None`` sends no token."""
        headers = {"Authorization": f"Bearer {self.token(user)}"} if user else {}
        return self._http.request(method, path, headers=headers | kwargs.pop("headers", {}), **kwargs)

    def token(self, user: str = "admin") -> str:
        if user not in self._tokens:
            login = {"username": user, "password": PASSWORDS[user]}
            self._tokens[user] = _json(self._http.post("/auth/token", json=login))["access_token"]
        return self._tokens[user]

    def cli(self, *args: str | Path, timeout: float = 300, **kwargs: Any) -> subprocess.CompletedProcess[str]:
        """Run ``airflow`` with this stack's settings. A failure is returned, not raised."""
        options = {"env": self.env, "cwd": self.home, "capture_output": True, "text": True} | kwargs
        return subprocess.run(_airflow(*args), timeout=timeout, **options)

    def trigger(
        self,
        dag_id: str,
        run_id: str | None = None,
        conf: Mapping[str, Any] | None = None,
        logical_date: str | None = None,
    ) -> str:
        """Start a run, once the Dag is parsed, and return its id."""
        try:
            self._until(lambda: self.api("GET", _dag(dag_id)).is_success, f"Dag {dag_id!r} to be parsed", 90)
        except TimeoutError as error:
            for broken in self._get("/api/v2/importErrors")["import_errors"]:
                error.add_note(f"{broken['filename']}:\n{broken['stack_trace']}")
            raise
        body = {
            "dag_run_id": run_id or f"test_{uuid.uuid4().hex[:12]}",
            "logical_date": logical_date,
            "conf": dict(conf or {}),
        }
        return _json(self.api("POST", f"{_dag(dag_id)}/dagRuns", json=body))["dag_run_id"]

    def wait(self, dag_id: str, run_id: str, timeout: float = 180) -> str:
        """Return the state that a run ends in: ``success`` or ``failed``."""

        def final_state() -> str | None:
            state = self._get(_run(dag_id, run_id))["state"]
            return state if state in {"success", "failed"} else None

        try:
            return self._until(final_state, f"run {run_id!r} of {dag_id!r} to end", timeout)
        except TimeoutError as error:
            error.add_note(self._describe(dag_id, run_id))
            raise

    def run(self, dag_id: str, *, timeout: float = 180, **trigger: Any) -> str:
        """Run a Dag to success, and return the run's id."""
        run_id = self.trigger(dag_id, **trigger)
        if self.wait(dag_id, run_id, timeout) != "success":
            raise AssertionError(f"Run {run_id!r} of {dag_id!r} failed.\n{self._describe(dag_id, run_id)}")
        return run_id

    def task_instances(self, dag_id: str, run_id: str) -> list[dict[str, Any]]:
        found: list[dict[str, Any]] = []
        while True:
            page = self._get(f"{_run(dag_id, run_id)}/taskInstances", offset=len(found), order_by="id")
            found += page["task_instances"]
            if not page["task_instances"] or len(found) >= page["total_entries"]:
                return found

    def task_states(self, dag_id: str, run_id: str) -> dict[str, str | None]:
        """Return states by task id. An instance of a mapped task is named ``task_id[index]``."""
        return {_label(ti): ti["state"] for ti in self.task_instances(dag_id, run_id)}

    def rendered_fields(self, dag_id: str, run_id: str, task_id: str) -> dict[str, Any]:
        return self._get(f"{_run(dag_id, run_id)}/taskInstances/{_part(task_id)}")["rendered_fields"]

    def xcom(self, dag_id: str, run_id: str, task_id: str, key: str = "return_value", map_index: int = -1) -> Any:
        """Return what the XCom's row holds. For a stored value that is its reference, not the value."""
        path = f"{_run(dag_id, run_id)}/taskInstances/{_part(task_id)}/xcomEntries/{_part(key)}"
        return self._get(path, map_index=map_index, stringify=False)["value"]

    def logs(self, dag_id: str, run_id: str, task_id: str) -> str:
        """Return the logs of all tries and all map indexes of a task, as plain text."""
        folder = self.home / "logs" / f"dag_id={dag_id}" / f"run_id={run_id}" / f"task_id={task_id}"
        files = sorted(folder.rglob("*.log"), key=lambda file: file.stat().st_mtime_ns)
        lines = (line for file in files for line in file.read_text(errors="replace").splitlines())
        return "\n".join(map(_readable, lines))

    def _settings(self) -> dict[str, str]:
        return _SETTINGS | {
            "AIRFLOW_HOME": str(self.home),
            "AIRFLOW__API__BASE_URL": self.url,
            "AIRFLOW__API__PORT": str(self._port),
            "AIRFLOW__API__SECRET_KEY": secrets.token_hex(32),
            "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_hex(64),
            "AIRFLOW__CORE__DAGS_FOLDER": str(self.dags_folder),
            "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"{self.url}/execution/",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(self.home / "passwords.json"),
            # Five processes share the file. SQLite's own wait for a lock, 5 s, is short on a busy machine.
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{self.home / 'airflow.db'}?timeout=60",
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)]),
        }

    def _start_infrastructure(self) -> None:
        """Start the servers that Airflow depends on. SQLite and the local executor need none."""

    def _start_airflow(self) -> None:
        (self.home / "passwords.json").write_text(json.dumps(PASSWORDS))
        if (migration := self.cli("db", "migrate")).returncode:
            raise RuntimeError(f"airflow db migrate failed:\n{tail(migration.stdout + migration.stderr)}")
        # Without keep-alive, no request can race with the server closing an idle connection.
        limits = httpx.Limits(max_keepalive_connections=0)
        self._http = httpx.Client(base_url=self.url, timeout=180, limits=limits, trust_env=False)
        self._cleanup.callback(self._http.close)
        api_server = self._start_component("api-server", "api-server")
        self._start_component("dag-processor", "dag-processor")
        # Airflow's log servers listen on fixed ports of every interface.
        self._start_component("scheduler", "scheduler", "--skip-serve-logs")
        self._start_component("triggerer", "triggerer", "--skip-serve-logs")
        self._start_workers()
        api_server.wait_until(lambda: is_listening(self._port))
        self._until(self._is_healthy, f"Airflow to be healthy (see {self.home / 'services'})", 120)

    def _start_workers(self) -> None:
        """Start what runs the tasks. The local executor is part of the scheduler."""

    def _start_component(self, name: str, *args: str | Path, **env: str) -> Service:
        return self._start(Service(name, _airflow(*args), self._log(name), env=self.env | env, cwd=self.home))

    def _start(self, service: Service) -> Service:
        self.services[service.name] = service
        self._cleanup.callback(service.kill)
        service.start()
        return service

    def _log(self, name: str) -> Path:
        return self.home / "services" / f"{name}.log"

    def _is_healthy(self) -> bool:
        health = self._get("/api/v2/monitor/health")
        return all(health[part]["status"] == "healthy" for part in ("scheduler", "dag_processor", "triggerer"))

    def _until(self, probe: Callable[[], T | None], what: str, timeout: float) -> T:
        """Wait for ``probe``, but not for a stack that has lost a process."""

        def checked() -> T | None:
            for service in self.services.values():
                service.check()
            return probe()

        return wait_for(checked, what, timeout, interval=0.25)

    def _get(self, path: str, **params: Any) -> Any:
        return _json(self.api("GET", path, params=params))

    def _describe(self, dag_id: str, run_id: str) -> str:
        instances = self.task_instances(dag_id, run_id)
        troubled = {ti["task_id"] for ti in instances if ti["state"] in {"failed", "running", "up_for_retry"}}
        parts = [f"States: { {_label(ti): ti['state'] for ti in instances if ti['state'] != 'success'} }"]
        parts += [f"--- {task} ---\n{tail(self.logs(dag_id, run_id, task))}" for task in sorted(troubled)]
        return "\n".join([*parts, f"Airflow's own logs are in {self.home / 'services'}"])


def _airflow(*args: str | Path) -> list[str]:
    return [sys.executable, "-m", "airflow", *map(str, args)]


def _part(name: str) -> str:
    return quote(name, safe="")


def _dag(dag_id: str) -> str:
    return f"/api/v2/dags/{_part(dag_id)}"


def _run(dag_id: str, run_id: str) -> str:
    return f"{_dag(dag_id)}/dagRuns/{_part(run_id)}"


def _json(response: httpx.Response) -> Any:
    if not response.is_success:
        request = response.request
        raise RuntimeError(f"{request.method} {request.url} gave {response.status_code}: {response.text}")
    return response.json()


def _label(ti: Mapping[str, Any]) -> str:
    return ti["task_id"] if ti["map_index"] < 0 else f"{ti['task_id']}[{ti['map_index']}]"


def _readable(line: str) -> str:
    """Turn a line of Airflow's JSON log into its message and traceback, free of JSON's escapes."""
    try:
        record = json.loads(line)
        lines = [str(record.pop("event"))]
    except (ValueError, KeyError, AttributeError, TypeError):
        return line
    for error in reversed(record.pop("error_detail", None) or []):
        lines += [f"  {frame['filename']}:{frame['lineno']} in {frame['name']}" for frame in error["frames"]]
        lines.append(f"{error['exc_type']}: {error['exc_value']}")
    return "\n".join(lines)
