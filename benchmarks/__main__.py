import argparse
import os
import platform
from importlib.metadata import version
from pathlib import Path

from benchmarks import consumers, startup, streams, tasks, values
from benchmarks.contenders import PEERS
from benchmarks.places import Places

SECTIONS = {
    "tasks": tasks.whole_tasks,
    "folder": values.on_a_folder,
    "s3": values.on_s3,
    "gzip": values.compressed,
    "small": values.small,
    "store_as": streams.chosen_formats,
    "sum": consumers.summing,
    "streams": streams.streaming,
    "startup": startup.fresh_process,
    "interfaces": tasks.interfaces,
    "fan-in": tasks.fan_in,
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
            SECTIONS[name](places, options)


if __name__ == "__main__":
    main()
