"""Whole tasks: in a fresh process, and on a real scheduler and API server."""

import os
import resource
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.report import ratio, table
from support.dag_runs import OUR_BACKEND, STOCK_BACKEND
from support.outcomes import Outcomes
from support.stack import Stack

_BACKENDS = {"ours": OUR_BACKEND, "stock": STOCK_BACKEND, "default": "airflow.sdk.bases.xcom.BaseXCom"}
_THRESHOLD = 10_000

# What a task's process does with XComs, from its first import to its first push and pull.
_TASK = """
import sys, types
from airflow.sdk.execution_time import task_runner
from airflow.sdk.plugins_manager import integrate_macros_plugins
integrate_macros_plugins()
value = [{"id": n, "name": "text"} for n in range(int(sys.argv[1]))]
row = task_runner.XCom.serialize_value(value, key="k", dag_id="d", run_id="r", task_id="t")
assert task_runner.XCom.deserialize_value(types.SimpleNamespace(value=row)) == value
"""


def _process_cpu(env, records):
    def used():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = used()
    subprocess.run([sys.executable, "-c", _TASK, str(records)], env=os.environ | env, check=True)
    return used() - before


def fresh_process(places, options):
    rows = []
    for label, store, records in (("small", "S3", 1), ("file", "folder", 1000), ("file", "S3", 1000)):
        times = defaultdict(list)
        for _ in range(max(2, 7 // options.shrink)):
            for who, backend in _BACKENDS.items():
                times[who].append(_process_cpu(places.env(store, threshold=_THRESHOLD, backend=backend), records))
        ours, stock, default = (min(times[who]) for who in _BACKENDS)
        rows.append([label, store, ours * 1000, stock * 1000, default * 1000 if records == 1 else None])
    table("A fresh process, CPU ms", ["Value", "Store", "Ours", "Stock", "Default backend"], rows)


def _stack(places, name, settings):
    home = places.root / name
    settings = settings | {"AIRFLOW_HOME": str(home), "AIRFLOW__LOGGING__LOGGING_LEVEL": "INFO"}
    settings |= {
        "AIRFLOW__CORE__PARALLELISM": "2",
        "OUTCOMES": str(home / "outcomes"),
        "RECORDS": "1",
        "FILES": "1",
    } | settings
    return Stack(home, Path(__file__).parent / "dags", settings)


def _timings(stack, dag_id):
    run_id = stack.run(dag_id, timeout=900)
    durations = {ti["task_id"]: ti["duration"] for ti in stack.task_instances(dag_id, run_id)}
    times = {f"TaskFlow {name}, whole task": durations[name] for name in ("produce", "consume") if name in durations}
    files = sorted((stack.home / "outcomes").iterdir(), key=lambda file: file.stat().st_mtime_ns)
    return run_id, times | {file.name: Outcomes(file.parent)[file.name] for file in files}


def _command_times(stack, run_id):
    commands = {
        "airflow dags list (for scale)": ["dags", "list"],
        "xcom-files check": ["xcom-files", "check"],
        "xcom-files ls": ["xcom-files", "ls"],
        "xcom-files show, large": ["xcom-files", "show", "interfaces", "produce", run_id],
        "xcom-files clean": ["xcom-files", "clean", "--yes"],
    }
    for name, command in commands.items():
        start = time.perf_counter()
        if (done := stack.cli(*command)).returncode:
            raise RuntimeError(f"{name} failed: {done.stdout}{done.stderr}")
        yield name, time.perf_counter() - start


def on_a_stack(places, options):
    sizes = {"RECORDS": str(200_000 // options.shrink), "FILES": str(max(2, 60 // options.shrink))}
    times = {"ours": {}, "stock": {}}
    for who, found in times.items():
        for store, dag_id in (("S3", "interfaces"), ("slow S3", "fan_in")):
            env = places.env(store, threshold=_THRESHOLD, backend=_BACKENDS[who]) | sizes
            with _stack(places, f"{who}-{dag_id}", env | {"AIRFLOW__XCOM_FILES__DEPLOYMENT": dag_id}) as stack:
                run_id, timings = _timings(stack, dag_id)
                found |= timings
                if (who, dag_id) == ("ours", "interfaces"):
                    found |= _command_times(stack, run_id)
    rows = ([name, ours * 1000, ratio(times["stock"].get(name), ours)] for name, ours in times["ours"].items())
    table(
        f"In real tasks on S3; large is {int(sizes['RECORDS']):,} records",
        ["Interface", "Wall ms", "Beside stock"],
        rows,
    )


def resuming(places, options):
    def run(stack, pages, seconds):
        pages = max(2, pages // options.shrink)
        stack.run("extract", conf={"pages": pages, "seconds": seconds}, timeout=900)
        plain, resumed, *rest = Outcomes(stack.home / "outcomes")["extract"]
        return [pages, seconds * 1000, plain, resumed, f"{resumed / plain:.2f}x" if seconds else "", *rest]

    with _stack(places, "resume", places.env("S3")) as stack:
        rows = [run(stack, *case) for case in ((100, 0.1), (100, 0), (1000, 0), (10_000, 0))]
    header = ["Pages", "Fetch ms", "Generator s", "resumable s", "Time taken", "Generator MB", "resumable MB"]
    table("Extracts of 100 records a page, on S3", [*header, "Checkpoint bytes"], rows)
