"""Starting servers on loopback, waiting for them, and leaving none behind."""

from __future__ import annotations

import contextlib
import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import psutil

LOOPBACK = "127.0.0.1"

T = TypeVar("T")

# A port stays free until its server binds it, so the kernel may offer it twice.
_ports_given: set[int] = set()


def free_port() -> int:
    while True:
        with socket.socket() as probe:
            probe.bind((LOOPBACK, 0))
            port = probe.getsockname()[1]
        if port not in _ports_given:
            _ports_given.add(port)
            return port


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def wait_for(probe: Callable[[], T | None], what: str, timeout: float = 60, interval: float = 0.1) -> T:
    """Return the first true result of ``probe``."""
    deadline = time.monotonic() + timeout
    while not (result := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout} s for {what}.")
        time.sleep(interval)
    return result


def tail(text: str, lines: int = 40) -> str:
    return "\n".join(text.splitlines()[-lines:])


class Service:
    """A server process that logs to a file and can be started again after it is stopped."""

    def __init__(self, name: str, command: Sequence[str | Path], log: Path, **popen: Any) -> None:
        self.name = name
        self.log = log
        self._command = [str(part) for part in command]
        self._popen = popen
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    def start(self) -> None:
        if self._process:
            raise RuntimeError(f"{self.name} is already running.")
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                self._command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self._popen
            )

    def check(self) -> None:
        """Raise if the server ended without being told to."""
        if self._process and (status := self._process.poll()) is not None:
            log = tail(self.log.read_text(errors="replace"))
            raise RuntimeError(f"{self.name} exited with status {status}:\n{log}")

    def wait_until(self, ready: Callable[[], object], timeout: float = 120) -> None:
        wait_for(lambda: self.check() or ready(), f"{self.name} to start (see {self.log})", timeout)

    def kill(self) -> None:
        """SIGKILL the server and all its descendants, as if their machine had lost power."""
        if process := self._process:
            self._process = None
            if process.poll() is None:
                family = _freeze(psutil.Process(process.pid))
                for member in family:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        member.kill()
                process.wait()
                wait_for(lambda: not any(map(_is_alive, family)), f"{self.name} to die", interval=0.01)

    def stop(self, signal: int, timeout: float = 20) -> None:
        """Let the server shut down by itself, and kill it if it takes too long."""
        if self._process:
            self._process.send_signal(signal)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(timeout)
        self.kill()


def _freeze(process: psutil.Process) -> list[psutil.Process]:
    # Airflow's children leave the process group, so walk the tree, and let nobody fork meanwhile.
    try:
        process.suspend()
        children = process.children()
    except psutil.NoSuchProcess:
        return []
    return [process, *(member for child in children for member in _freeze(child))]


def _is_alive(process: psutil.Process) -> bool:
    # A container may have no init to reap orphans. A zombie holds its ports until its last thread ends.
    try:
        return process.is_running() and (process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1)
    except psutil.NoSuchProcess:
        return False
