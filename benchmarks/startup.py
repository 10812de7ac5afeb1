"""A task's first push and pull, in a fresh process, where imports dominate."""

import os
import subprocess
import sys
from collections import defaultdict

from benchmarks.places import BACKENDS
from benchmarks.report import table

# The start varies by more than a backend adds to it, so the two are timed apart.
_TASK = """
import pkgutil, time, types
from airflow.sdk.execution_time import task_runner
from airflow.sdk.plugins_manager import integrate_macros_plugins
integrate_macros_plugins()
value = {value}
start = time.process_time()
backend = pkgutil.resolve_name("{backend}")
row = backend.serialize_value(value, key="k", dag_id="d", run_id="r", task_id="t")
assert len(backend.deserialize_value(types.SimpleNamespace(value=row))) == len(value)
print(start, time.process_time() - start)
"""
_VALUES = {
    "one record": '[{"id": 1, "name": "text"}]',
    "1,000 records": '[{"id": n, "name": "text"} for n in range(1000)]',
    "a frame of 1,000 rows": '__import__("pandas").DataFrame({"id": range(1000), "name": "text"})',
}


def _milliseconds(env, value, backend):
    script = _TASK.format(value=value, backend=backend)
    output = subprocess.check_output([sys.executable, "-c", script], env=os.environ | env)
    return [float(seconds) * 1000 for seconds in output.split()[-2:]]


def fresh_process(places, options):
    def row(label, store):
        env = places.env(store, threshold=10_000, backend=BACKENDS["default"])
        starts, added = [], defaultdict(list)
        for _ in range(max(2, 4 // options.shrink)):
            for who, backend in BACKENDS.items():
                start, work = _milliseconds(env, _VALUES[label], backend)
                starts.append(start)
                added[who].append(work)
        return [label, store, min(starts), *map(min, added.values())]

    rows = (row(label, store) for label in _VALUES for store in ("folder", "S3"))
    table("A fresh process, CPU ms", ["Value", "Store", "Start", "Ours", "Stock", "Default backend"], rows)
