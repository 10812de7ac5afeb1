"""Real tasks, on a scheduler and an API server."""

import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from benchmarks.formats import FORMATS
from benchmarks.places import BACKENDS
from benchmarks.report import figure, ratio, table
from support.outcomes import Outcomes
from support.processes import wait_for
from support.stack import Stack
from support.stack_dags import collect

_DAG_FILES = {
    "whole": ("whole_tasks", "reduce", "small_tasks"),
    "interfaces": ("interfaces",),
    "resume": ("extract",),
}
# Parses the same file with and without the policy, in turn.
_PARSING = """
import sys, time
from airflow import settings
from airflow.models import DagBag
from airflow.providers.common.io_xcom.tasks import policy

def seconds():
    start = time.process_time()
    assert DagBag(sys.argv[1], safe_mode=False).dags
    return time.process_time() - start

plugins, on, off = settings.get_policy_plugin_manager(), [], []
for _ in range(5):
    on.append(seconds())
    plugins.unregister(policy)
    off.append(seconds())
    plugins.register(policy)
print(min(on), min(off))
"""
_MANY_TASKS = """
from airflow.sdk import DAG, task

with DAG("many"):
    for n in range({count}):
        task(lambda value: value, task_id=f"task_{{n}}")(n)
"""


def _stack(places, name, store, who="ours", **env):
    home = places.root / f"{name}-{store}-{who}".replace(" ", "-")
    settings = places.env(store, threshold=10_000, backend=BACKENDS[who]) | {
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__CORE__PARALLELISM": "2",
        "AIRFLOW__LOGGING__LOGGING_LEVEL": "INFO",
        "AIRFLOW__XCOM_FILES__DEPLOYMENT": home.name,
        "OUTCOMES": str(home / "outcomes"),
    }
    files = [Path(__file__).parent / "dags" / f"{stem}.py" for stem in _DAG_FILES[name]]
    return Stack(home, collect(home, *files), settings | env)


def _durations(stack, dag_id, run_id):
    """Return the seconds that Airflow recorded for each task: the least, if it has several instances."""
    instances = sorted(stack.task_instances(dag_id, run_id), key=lambda ti: ti["duration"] or 0, reverse=True)
    return {ti["task_id"]: ti["duration"] for ti in instances}


def _reduce_seconds(stack):
    """Running 200 tasks takes minutes. So one pushes all their XComs, and we hand those to the idle instances."""
    run_id = stack.trigger("reduce")
    wait_for(
        lambda: stack.task_states("reduce", run_id)["seed"] == "success", "the XComs to be pushed", 300, interval=2
    )
    with closing(sqlite3.connect(stack.home / "airflow.db", timeout=60)) as database, database:
        instances = "SELECT id FROM task_instance WHERE dag_id = 'reduce' AND task_id = ?"
        for n, (shard,) in enumerate(database.execute(instances, ["shard"]).fetchall()):
            move = "UPDATE xcom_v2 SET key = 'return_value', task_instance_id = ? WHERE key = ?"
            database.execute(move, [shard, f"shard {n}"])
            database.execute("UPDATE task_instance SET state = 'success' WHERE id = ?", [shard])
    if stack.wait("reduce", run_id, 300) != "success":
        raise RuntimeError(stack.logs("reduce", run_id, "reduce"))
    return _durations(stack, "reduce", run_id)["reduce"]


def _parsing_seconds(stack, count):
    (file := stack.home / "many.py").write_text(_MANY_TASKS.format(count=count))
    return map(float, subprocess.check_output([sys.executable, "-c", _PARSING, file], env=stack.env).split()[-2:])


def whole_tasks(places, options):
    sizes = {"RECORDS": 200_000, "FRAME_ROWS": 500_000, "BYTES": 25_000_000, "SHARDS": 200, "TASKS": 1000}
    sizes = {name: max(2, size // options.shrink) for name, size in sizes.items()}
    slow = places.env("slow S3")
    env = {f"BENCHMARK_{name}": str(size) for name, size in sizes.items()} | {
        "AIRFLOW_CONN_STORE": slow["AIRFLOW_CONN_STORE"],
        "BENCHMARK_SLOW_PATH": slow["AIRFLOW__COMMON_IO__XCOM_OBJECTSTORAGE_PATH"],
    }
    times = {}
    for who in ("stock", "ours"):
        with _stack(places, "whole", "folder", who, **env) as stack:
            times[who] = _durations(stack, "whole_tasks", stack.run("whole_tasks", timeout=900))
            times[who]["reduce"] = _reduce_seconds(stack)
            if who == "ours":
                small = _durations(stack, "small_tasks", stack.run("small_tasks"))
                parsing = list(_parsing_seconds(stack, sizes["TASKS"]))
    labels = {
        "produce_records": f"Build and return {sizes['RECORDS']:,} nested records",
        "build_records": "Only build them",
        "consume_records": "Take them as an argument",
        "produce_frame": f"Build and return a pandas frame of {sizes['FRAME_ROWS']:,} rows",
        "consume_frame": "Take it as an argument",
        "reduce": f"Go through the {sizes['SHARDS']} outputs of a mapped task, on S3 at 30 ms",
        "produce_bytes": f"Return {figure(sizes['BYTES'] / 10**6)} MB of bytes, which stock refuses",
        "empty": "An empty task",
    }
    ours, stock = times["ours"], times["stock"]
    rows = ([label, ours[task], stock.get(task), ratio(stock.get(task), ours[task])] for task, label in labels.items())
    table("Whole tasks, by Airflow's own durations", ["Task", "Ours s", "Stock s", "Faster"], rows)
    running = [min(seconds for task, seconds in small.items() if task.startswith(name)) for name in ("on", "off")]
    costs = {f"Parse {sizes['TASKS']:,} tasks, CPU": parsing, "Run a small task": running}
    rows = ([label, on * 1000, off * 1000, f"{on / off - 1:+.1%}"] for label, (on, off) in costs.items())
    table("What the task policy costs", ["Work", "On ms", "Off ms", "Change"], rows)


def interfaces(places, options):
    counts = {name: max(100, entry.large // options.shrink) for name, entry in FORMATS.items()}
    counts = {name: count for name, count in counts.items() if re.search(options.value, name)}
    with _stack(places, "interfaces", "S3") as stack:
        run_id = stack.run("interfaces", conf=counts, timeout=900)
        seconds, outcomes = _durations(stack, "interfaces", run_id), Outcomes(stack.home / "outcomes")

    def row(name):
        size, *lookups = outcomes[name]
        return [name, counts[name], size / 10**6, seconds[f"produce_{name}"], seconds[f"consume_{name}"], *lookups]

    header = ["Format", "Rows", "File MB", "Producer s", "Consumer s", "xcom_path ms", "xcom_table ms"]
    table("Each format through real tasks, on S3", header, map(row, counts))


def resuming(places, options):
    def run(stack, pages, seconds):
        pages = max(2, pages // options.shrink)
        stack.run("extract", conf={"pages": pages, "seconds": seconds}, timeout=900)
        plain, resumed, *rest = Outcomes(stack.home / "outcomes")["extract"]
        return [pages, seconds * 1000, plain, resumed, f"{resumed / plain:.2f}x" if seconds else "", *rest]

    with _stack(places, "resume", "S3") as stack:
        rows = [run(stack, *case) for case in ((100, 0.1), (1000, 0))]
    header = ["Pages", "Fetch ms", "Generator s", "resumable s", "Time taken", "Generator MB", "resumable MB"]
    table("Extracts of 100 records a page, on S3", [*header, "Checkpoint bytes"], rows)
