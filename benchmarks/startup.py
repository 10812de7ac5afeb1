"""A task's first push and pull, in a fresh process, where imports dominate."""

import os
import random
import resource
import subprocess
import sys
from collections import defaultdict

from benchmarks.places import BACKENDS
from benchmarks.report import table

_TASK = """
import types
from airflow.sdk.execution_time import task_runner
from airflow.sdk.plugins_manager import integrate_macros_plugins
integrate_macros_plugins()
value = {value}
row = task_runner.XCom.serialize_value(value, key="k", dag_id="d", run_id="r", task_id="t")
assert len(task_runner.XCom.deserialize_value(types.SimpleNamespace(value=row))) == len(value)
"""
_VALUES = {
    "one record": '[{"id": 1, "name": "text"}]',
    "1,000 records": '[{"id": n, "name": "text"} for n in range(1000)]',
    "a frame of 1,000 rows": '__import__("pandas").DataFrame({"id": range(1000), "name": "text"})',
}


def _process_cpu(env, value):
    def used():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = used()
    subprocess.run([sys.executable, "-c", _TASK.format(value=value)], env=os.environ | env, check=True)
    return used() - before


def fresh_process(places, options):
    def row(label, store):
        times = defaultdict(list)
        for _ in range(max(2, 9 // options.shrink)):
            for who, backend in random.sample(list(BACKENDS.items()), len(BACKENDS)):
                times[who].append(_process_cpu(places.env(store, threshold=10_000, backend=backend), _VALUES[label]))
        return [label, store, *(min(times[who]) * 1000 for who in BACKENDS)]

    rows = (row(label, store) for label in _VALUES for store in ("folder", "S3"))
    table("A fresh process, CPU ms", ["Value", "Store", "Ours", "Stock", "Default backend"], rows)
