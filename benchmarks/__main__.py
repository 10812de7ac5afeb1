import argparse
import os
import platform
import sys
import time
from importlib.metadata import version
from pathlib import Path

from benchmarks import consumers, startup, stores, streams, tasks, transfers, values
from benchmarks.contenders import PEERS
from benchmarks.places import Places

SECTIONS = {
    "tasks": tasks.whole_tasks,
    "sum": consumers.summing,
    "databases": transfers.databases,
    "long-transfer": transfers.long_transfer,
    "as_table": transfers.frames,
    "folder": values.on_a_folder,
    "peers": values.beside_peers,
    "s3": values.on_s3,
    "clouds": stores.on_clouds,
    "gzip": values.compressed,
    "small": values.small,
    "store_as": streams.chosen_formats,
    "streams": streams.streaming,
    "startup": startup.fresh_process,
    "interfaces": tasks.interfaces,
    "resume": tasks.resuming,
}


def main():
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description="Print the tables of docs/benchmarks.rst.")
    parser.add_argument("files", nargs="*", type=Path, help="JSON files of your own to add")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--value", default="", help="only the values or formats whose name matches this pattern")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="those to run besides stock")
    parser.add_argument("--shrink", type=int, default=1, help="divide the sizes by this")
    parser.add_argument("--chart", type=Path, help="write the chart to this PNG file")
    options = parser.parse_args()
    packages = ("apache-airflow", "apache-airflow-providers-common-io", "duckdb", "pandas", "dagster", "metaflow")
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    print(f"Measured on {os.cpu_count()} cores, with Python {platform.python_version()}, {versions}.\n")
    with Places() as places:
        for name in options.only:
            start = time.monotonic()
            SECTIONS[name](places, options)
            print(f"{name} took {time.monotonic() - start:.0f} s", file=sys.stderr)


if __name__ == "__main__":
    main()
