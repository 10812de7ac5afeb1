"""Push and pull on emulators of Google Cloud Storage and Azure, with the requests that each makes."""

import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from benchmarks import contenders, data
from benchmarks.measure import in_fresh_process, least, once
from benchmarks.places import Places
from benchmarks.report import ratio, table

_SIZES = {"nested records": 200_000, "typed records": 50_000}


def on_clouds(_places, options):
    """The two providers have an environment of their own."""
    script = Path(__file__).parents[1] / "scripts/env-clouds"
    subprocess.run([script, "python", "-m", "benchmarks.stores", str(options.shrink)], check=True)


def _round_trips(name, count, log):
    large, costs, requests = data.build(name, count), defaultdict(list), {}

    def measured(key, action, argument):
        before = os.path.getsize(log)
        cost, result = once(lambda: action(argument))
        costs[key].append(cost)
        requests[key] = os.path.getsize(log) - before
        return result

    # The first round pays for imports.
    for value in (large[:100], large, large):
        for who in ("ours", "stock"):
            entrant = getattr(contenders, who)()
            row = measured((who, "push"), entrant.push, value)
            measured((who, "pull"), entrant.pull, row)
            entrant.remove(row)
    best = {key: least(found[1:]) for key, found in costs.items()}
    steps = ("push", "pull")
    return [
        *(ratio(best["stock", step].cpu, best["ours", step].cpu) for step in steps),
        *(ratio(best["stock", step].wall, best["ours", step].wall) for step in steps),
        *(f"{requests['ours', step]} ({requests['stock', step]})" for step in steps),
    ]


def _rows(shrink):
    with Places() as places:
        os.environ.update(places.env())
        from support.clouds import AzureServer, GCSServer

        for store, emulator in (("GCS", GCSServer), ("Azure", AzureServer)):
            with emulator(places.root) as server, open(places.root / "requests", "wb", buffering=0) as log:
                # A byte for each request, which the measuring process can count. None is refused.
                server.refuse = lambda *_, log=log: log.write(b".") and None
                env = {
                    "AIRFLOW__COMMON_IO__XCOM_OBJECTSTORAGE_PATH": f"{server.scheme}://store@{server.new_bucket()}/x",
                    "AIRFLOW_CONN_STORE": server.connection(),
                }
                for name, size in _SIZES.items():
                    count = max(size // shrink, 1000)
                    yield [store, f"{name}, {count:,}", *in_fresh_process(env, _round_trips, name, count, log.name)]


if __name__ == "__main__":
    header = ["Store", "Value", "Push", "Pull", "Push, wall", "Pull, wall", "Push requests (stock's)", "Pull requests"]
    table("On emulators of GCS and Azure", header, _rows(int(sys.argv[1])))
