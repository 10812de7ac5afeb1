"""Peak memory and time of ``clean`` on SQLite and a local folder, with a million rows and as many files.

    scripts/env -- python benchmarks/clean_memory.py [--count N]

Every tenth row refers to a file that is gone, and a file that no row refers to takes its place.
It needs about 3 GB and a million inodes in the temporary folder.
"""

from __future__ import annotations

import argparse
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from airflow.providers.common.io_xcom.reference import Reference, XComId
from airflow.providers.common.io_xcom.storage.names import FileName

DEPLOYMENT = "benchmark"
KEYS_PER_TASK = 10
TASKS_PER_RUN = 100
LIMIT_MB = 300
WRITTEN = "2020-01-01 00:00:00.000000"

# The peak of a child includes its parent's size at the fork, so the parent is a small process of its own.
MEASURE = """
import resource, subprocess, sys
status = subprocess.run(sys.argv[1:]).returncode
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
sys.exit(status)
"""


def xcoms(count: int) -> Iterator[XComId]:
    for number in range(count):
        task, key = divmod(number, KEYS_PER_TASK)
        run, task = divmod(task, TASKS_PER_RUN)
        yield XComId("invoices", f"scheduled__2020-01-01T00:00:00.{run:06}+00:00", f"extract_{task}", f"key_{key}")


def fill(home: Path, count: int) -> None:
    with closing(sqlite3.connect(home / "airflow.db")) as database, database:
        by_attempt = database.execute("SELECT 1 FROM sqlite_master WHERE name = 'xcom_v2'").fetchone()
        for number, xcom in enumerate(xcoms(count)):
            name = FileName.new(xcom, DEPLOYMENT)._replace(extension=".json")
            ids = (xcom.dag_id, xcom.run_id, xcom.task_id)
            on_disk = name
            if number % KEYS_PER_TASK == 0:
                ti_id, on_disk = uuid.uuid4().hex, name._replace(token=os.urandom(12).hex())
                (home / "xcom" / name.folder).mkdir(parents=True)
                database.execute(
                    "INSERT INTO task_instance (id, dag_id, run_id, task_id, state, try_number, pool, pool_slots)"
                    " VALUES (?, ?, ?, ?, 'success', 1, 'default_pool', 1)",
                    (ti_id, *ids),
                )
            (home / "xcom" / str(on_disk)).touch()
            path = f"file://{home}/xcom/{name}"
            reference = Reference(path=path, conn_id=None, xcom=str(xcom), format="bytes", reader="bytes", size=0)
            columns, owner = "dag_run_id, dag_id, run_id, task_id", (number // (KEYS_PER_TASK * TASKS_PER_RUN), *ids)
            if by_attempt:
                columns, owner = "id, task_instance_id", (uuid.uuid4().hex, ti_id)
            values = (*owner, xcom.key, json.dumps(reference.to_row()), WRITTEN)
            database.execute(
                f"INSERT INTO {'xcom_v2' if by_attempt else 'xcom'} ({columns}, key, value, timestamp)"
                f" VALUES ({', '.join('?' * len(values))})",
                values,
            )


def measure(label: str, env: dict[str, str], *options: str) -> tuple[dict[str, int], float]:
    """Run the real command. Return its counts by action, and its peak in MB."""
    command = [sys.executable, "-m", "airflow.providers.common.io_xcom.cli", "clean", "--older-than=0s", "--yes"]
    start = time.monotonic()
    done = subprocess.run(
        [sys.executable, "-c", MEASURE, *command, "--output=json", *options],
        env=env,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    seconds = time.monotonic() - start
    summary, _, peak = done.stdout.rstrip().rpartition("\n")
    counts, megabytes = {record["action"]: record["files"] for record in json.loads(summary)}, int(peak) / 1e6
    print(f"{label}: {counts}, {seconds:.1f} s, peak {megabytes:.0f} MB", flush=True)
    return counts, megabytes


def count_files(folder: Path) -> int:
    return sum(len(names) for _, _, names in os.walk(folder))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--count", type=int, default=1_000_000, help="rows, and files (default: a million)")
    count = parser.parse_args().count
    if count < 2:
        parser.error("--count must be 2 or more, so that one file stays and one goes")
    with tempfile.TemporaryDirectory(prefix="clean-memory-") as folder:
        home = Path(folder)
        # The user's own database and store must stay out of this.
        env = {name: value for name, value in os.environ.items() if not name.startswith("AIRFLOW_")} | {
            "AIRFLOW_HOME": folder,
            "AIRFLOW__COMMON_IO__XCOM_OBJECTSTORAGE_PATH": f"file://{home}/xcom",
            "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
            "AIRFLOW__XCOM_FILES__DEPLOYMENT": DEPLOYMENT,
        }
        subprocess.run([sys.executable, "-m", "airflow", "db", "migrate"], env=env, capture_output=True, check=True)
        (home / "xcom").mkdir()
        measure("Nothing stored", env)
        fill(home, count)

        kept = count - len(range(0, count, KEYS_PER_TASK))
        counts, first_peak = measure(f"{count:,} rows and files", env)
        assert counts == {"delete": count - kept, "keep": kept}
        assert count_files(home / "xcom") == kept

        with closing(sqlite3.connect(home / "airflow.db")) as database, database:
            for (table,) in database.execute("SELECT name FROM sqlite_master WHERE name IN ('xcom', 'xcom_v2')"):
                database.execute(f"DELETE FROM {table}")
        _, second_peak = measure("No rows left, forced", env, "--force")
        assert not any((home / "xcom").iterdir())
    if max(first_peak, second_peak) >= LIMIT_MB:
        sys.exit(f"The peak is over {LIMIT_MB} MB.")


if __name__ == "__main__":
    main()
