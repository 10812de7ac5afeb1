"""Real tasks and commands, on a scheduler and an API server."""

import re
import time
from pathlib import Path

from benchmarks.formats import FORMATS, SMALL
from benchmarks.places import BACKENDS
from benchmarks.report import figure, ratio, table
from support.outcomes import Outcomes
from support.stack import Stack

_STORES = ("folder", "S3")
_MOVING = ("TaskFlow produce", "TaskFlow consume", "xcom_push", "xcom_pull", "mapped xcom_pull")
_HANDING = (
    *("get_path", "xcom_path", "xcom_paths", "mapped xcom_paths"),
    *("xcom_table", "xcom_spark_schema", "xcom_url", "xcom-files show"),
)
_COMMANDS = ("dags list", "xcom-files check", "xcom-files ls", "xcom-files check --verify", "xcom-files clean --yes")


def _stack(places, name, store, who="ours"):
    home = places.root / f"{name}-{store}-{who}".replace(" ", "-")
    settings = places.env(store, threshold=10_000, backend=BACKENDS[who]) | {
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__CORE__PARALLELISM": "2",
        "AIRFLOW__LOGGING__LOGGING_LEVEL": "INFO",
        "AIRFLOW__XCOM_FILES__DEPLOYMENT": home.name,
        "OUTCOMES": str(home / "outcomes"),
    }
    return Stack(home, Path(__file__).parent / "dags", settings)


def _command_seconds(stack, command):
    start = time.perf_counter()
    if (done := stack.cli(*command.split())).returncode:
        raise RuntimeError(f"airflow {command} failed: {done.stdout}{done.stderr}")
    return time.perf_counter() - start


def _timings(stack, who, conf):
    run_id = stack.run("interfaces", conf=conf, timeout=900)
    times, instances = Outcomes(stack.home / "outcomes")["timings"], stack.task_instances("interfaces", run_id)
    for name in ("produce", "consume"):
        times[f"TaskFlow {name}"] = min(ti["duration"] for ti in instances if ti["task_id"] == name)
    if who == "ours":
        times["xcom-files show"] = _command_seconds(stack, f"xcom-files show interfaces produce {run_id} --map-index 0")
    return times


def _milliseconds(ours, stock, name):
    beside = f" ({ratio(stock[name], ours[name])})" if name in stock else ""
    return figure(ours[name] * 1000) + beside if name in ours else ""


def interfaces(places, options):
    times, commands = {"ours": {}, "stock": {}}, {}
    sizes = {name: (SMALL, max(entry.large // options.shrink, 2 * SMALL)) for name, entry in FORMATS.items()}
    cases = [(name, count) for name in FORMATS if re.search(options.value, name) for count in sizes[name]]
    for store in _STORES:
        # Both are up together and take turns, so that they meet the same noise.
        with _stack(places, "interfaces", store) as ours, _stack(places, "interfaces", store, "stock") as stock:
            for name, count in cases:
                conf = {"store": store, "format": name, "count": count}
                times["ours"][store, name, count] = _timings(ours, "ours", conf)
                if FORMATS[name].stock_takes:
                    times["stock"][store, name, count] = _timings(stock, "stock", conf)
            commands[store] = [_command_seconds(ours, command) * 1000 for command in _COMMANDS]
    for title, names in (("Moving the value", _MOVING), ("Handing over the file", _HANDING)):
        rows = (
            [*case, *(_milliseconds(ours, times["stock"].get(case, {}), name) for name in names)]
            for case, ours in times["ours"].items()
        )
        table(f"{title}, wall ms", ["Store", "Format", "Rows", *names], rows)
    table("Commands, wall ms", ["Store", *_COMMANDS], ([store, *found] for store, found in commands.items()))


def fan_in(places, options):
    count, times = max(2, 60 // options.shrink), {}
    for who in ("ours", "stock"):
        with _stack(places, "fan-in", "slow S3", who) as stack:
            stack.run("fan_in", conf={"count": count}, timeout=900)
            times[who] = Outcomes(stack.home / "outcomes")["timings"]
    cells = [_milliseconds(times["ours"], times["stock"], name) for name in times["ours"]]
    table("A wide fan-in, wall ms", ["Indexes", *times["ours"]], [[count, *cells]])


def resuming(places, options):
    def run(stack, pages, seconds):
        pages = max(2, pages // options.shrink)
        stack.run("extract", conf={"pages": pages, "seconds": seconds}, timeout=900)
        plain, resumed, *rest = Outcomes(stack.home / "outcomes")["extract"]
        return [pages, seconds * 1000, plain, resumed, f"{resumed / plain:.2f}x" if seconds else "", *rest]

    with _stack(places, "resume", "S3") as stack:
        rows = [run(stack, *case) for case in ((100, 0.1), (100, 0), (1000, 0), (10_000, 0))]
    header = ["Pages", "Fetch ms", "Generator s", "resumable s", "Time taken", "Generator MB", "resumable MB"]
    table("Extracts of 100 records a page, on S3", [*header, "Checkpoint bytes"], rows)
