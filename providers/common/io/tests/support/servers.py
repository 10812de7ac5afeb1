"""The servers that a production Airflow depends on, each on loopback with its data in one folder."""

from __future__ import annotations

import json
import os
import pwd
import shutil
import subprocess
from pathlib import Path
from typing import Any

from support.processes import LOOPBACK, Service, free_port, is_listening
from support.s3 import ACCESS_KEY, SECRET_KEY, s3_client


def find_program(name: str) -> Path:
    """Look on PATH, then where Debian keeps PostgreSQL's programs, newest release first."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda p: -float(p.parent.name))
    if found := shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), *map(str, debian)])):
        return Path(found).absolute()
    raise FileNotFoundError(f"{name} is not on PATH. scripts/test-production installs it.")


class Postgres(Service):
    """Makes a new cluster in ``folder``, whose parents every user must be able to enter."""

    def __init__(self, folder: Path, log: Path, port: int) -> None:
        self.port = port
        self._programs = find_program("initdb").resolve().parent
        owner = _hand_to_unprivileged_user(folder)
        initdb = [self._programs / "initdb", "--pgdata", folder, "--username=airflow", "--auth=trust"]
        initdb += ["--encoding=UTF8", "--no-locale", "--no-sync"]
        if (made := subprocess.run(initdb, cwd=folder, capture_output=True, text=True, **owner)).returncode:
            raise RuntimeError(f"initdb failed:\n{made.stderr}")
        command = [self._programs / "postgres", "-D", folder, "-h", LOOPBACK, "-p", str(self.port)]
        command += ["--unix_socket_directories=", "--fsync=off"]
        super().__init__("postgres", command, log, cwd=folder, **owner)

    def is_ready(self) -> bool:
        command = [self._programs / "pg_isready", "-h", LOOPBACK, "-p", str(self.port), "-U", "airflow"]
        return subprocess.run([*command, "-d", "postgres", "--quiet"]).returncode == 0


def _hand_to_unprivileged_user(folder: Path) -> dict[str, Any]:
    """PostgreSQL refuses to run as root. Return the ``Popen`` arguments that run it as someone else."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    os.chown(folder, nobody.pw_uid, nobody.pw_gid)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


class MySQL(Service):
    """Makes a new server in the empty ``folder``, with default settings and the empty database ``airflow``."""

    def __init__(self, folder: Path, log: Path, port: int) -> None:
        self.port = port
        self.url = f"mysql+pymysql://root@{LOOPBACK}:{port}/airflow"
        server = [find_program("mysqld"), "--no-defaults", f"--datadir={folder / 'data'}"]
        server += [f"--user={pwd.getpwuid(os.geteuid()).pw_name}", "--innodb-flush-method=nosync"]
        if (made := subprocess.run([*server, "--initialize-insecure"], capture_output=True, text=True)).returncode:
            raise RuntimeError(f"mysqld --initialize failed:\n{made.stderr}")
        (folder / "init.sql").write_text("CREATE DATABASE IF NOT EXISTS airflow;\n")
        server += [f"--bind-address={LOOPBACK}", f"--port={port}", "--socket=mysql.sock", "--mysqlx=OFF"]
        server += [f"--init-file={folder / 'init.sql'}", "--skip-log-bin", "--performance-schema=OFF"]
        super().__init__("mysql", server, log, cwd=folder)

    def is_ready(self) -> bool:
        import pymysql

        try:
            pymysql.connect(host=LOOPBACK, port=self.port, user="root", database="airflow").close()
        except pymysql.OperationalError:
            return False
        return True


class Redis(Service):
    def __init__(self, folder: Path, log: Path, port: int) -> None:
        self.port = port
        command = [find_program("redis-server"), "--bind", LOOPBACK, "--port", str(port), "--save", ""]
        super().__init__("redis", command, log, cwd=folder)

    def is_ready(self) -> bool:
        return is_listening(self.port)


class SeaweedFS(Service):
    """A master, a volume server, a filer and an S3 gateway that checks signatures, in one process."""

    def __init__(self, folder: Path, log: Path, port: int) -> None:
        self.port = port
        self._probe = s3_client(f"http://{LOOPBACK}:{port}", retries={"total_max_attempts": 1}, read_timeout=5)
        identity = {
            "name": "airflow",
            "credentials": [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}],
            "actions": ["Admin", "List", "Read", "Tagging", "Write"],
        }
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        options = {
            "dir": folder,
            "ip": LOOPBACK,
            "ip.bind": LOOPBACK,
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 1024,
            "volume.max": 64,
            "volume.minFreeSpace": "100MiB",
            "volume.preStopSeconds": 0,
            "filer": "true",
            # Relative, because a socket's path may be only about 100 bytes long.
            "filer.localSocket": "filer.sock",
            "s3": "true",
            "s3.config": folder / "s3.json",
            "s3.ip.bind": LOOPBACK,
            "s3.localSocket": "s3.sock",
            "s3.port": port,
            "s3.port.iceberg": 0,
        }
        options |= {f"{part}.port": free_port() for part in ("master", "volume", "filer")}
        # By default each is the HTTP port plus 10000, which may be taken or out of range.
        self._grpc_ports = {part: free_port() for part in ("master", "volume", "filer", "s3")}
        options |= {f"{part}.port.grpc": port for part, port in self._grpc_ports.items()}
        command = [find_program("weed"), "-logtostderr", "server", *(f"-{k}={v}" for k, v in options.items())]
        super().__init__("seaweedfs", command, log, cwd=folder, env={"HOME": str(folder)})

    def kill(self) -> None:
        super().kill()
        # No option moves these.
        for part, port in self._grpc_ports.items():
            Path(f"/tmp/seaweedfs-{part}-grpc-{port}.sock").unlink(missing_ok=True)

    def is_ready(self) -> bool:
        """The gateway answers before the volume server has joined, so store something and read it back."""
        from botocore.exceptions import BotoCoreError, ClientError

        place = {"Bucket": "readiness", "Key": "probe"}
        try:
            if not any(bucket["Name"] == "readiness" for bucket in self._probe.list_buckets()["Buckets"]):
                self._probe.create_bucket(Bucket="readiness")
            self._probe.put_object(**place, Body=bytes(4096))
            return len(self._probe.get_object(**place)["Body"].read()) == 4096
        except (BotoCoreError, ClientError):
            return False
