"""The commands and their options. Every ``airflow`` command loads this, so it imports none of the work."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable
from typing import Any

from airflow.providers.common.io_xcom.cli.arguments import count, duration, word
from airflow.providers.common.io_xcom.compat.cli import ARG_VERBOSE, ARG_YES, ActionCommand, Arg, GroupCommand

SUMMARY = "Inspect and clean the files that hold XComs"


def _option(*flags: str, **keywords: Any) -> Arg:
    return Arg(flags, **keywords)  # type: ignore[no-untyped-call]


def _switch(flag: str, help: str) -> Arg:
    return _option(flag, action="store_true", help=help)


def _on_use(module: str) -> Callable[[Namespace], None]:
    def command(arguments: Namespace) -> None:
        from airflow.providers.common.io_xcom.cli.running import run

        run(f"{__package__}.{module}", arguments)

    return command


_OUTPUT = _option(
    "-o",
    "--output",
    type=word,
    choices=("table", "json", "yaml", "plain"),
    default="table",
    help="Output format (default: table)",
)
_FILTERS = (
    _option("-d", "--dag-id", help="Only the XComs of this Dag"),
    _option("-r", "--run-id", help="Only the XComs of this run"),
    _option("-t", "--task-id", help="Only the XComs of this task"),
)

COMMANDS = (
    ActionCommand(
        name="check",
        help="Try the configuration, and list the largest XComs in the database",
        description="Write, read, list and delete a small file with the configured settings, and say what to fix.",
        func=_on_use("check"),
        args=(
            _switch("--verify", "Also read every stored file, and compare it with its reference"),
            *_FILTERS,
            _OUTPUT,
            ARG_VERBOSE,
        ),
    ),
    ActionCommand(
        name="ls",
        help="List the XComs that are in files",
        description="List the XComs that are in files, from the database alone.",
        func=_on_use("ls"),
        args=(
            *_FILTERS,
            _option("--by", type=word, choices=("dag", "run", "task"), help="Give totals for each Dag, run or task"),
            _OUTPUT,
            ARG_VERBOSE,
        ),
    ),
    ActionCommand(
        name="show",
        help="Show one XCom's path, columns and first rows",
        description="Show one XCom's path, columns and first rows, and the DuckDB query that reads it.",
        func=_on_use("show"),
        args=(
            _option("dag_id", help="The id of the Dag"),
            _option("task_id", help="The id of the task, with its groups"),
            _option("run_id", nargs="?", help="The id of the run (default: the last one that pushed this XCom)"),
            _option("-k", "--key", default="return_value", help="The XCom's key (default: return_value)"),
            _option("--map-index", type=int, help="The index of a mapped task, or the iteration of a loop"),
            _option("--ti-id", type=word, help="One attempt, by the task instance id that `ls -o json` gives"),
            _option("-n", "--limit", type=count, default=10, help="How many rows to show (default: 10)"),
            _OUTPUT,
            ARG_VERBOSE,
        ),
    ),
    ActionCommand(
        name="clean",
        help="Delete the files that no XCom refers to",
        description="Delete this deployment's files and unfinished uploads that no XCom refers to.",
        func=_on_use("clean"),
        args=(
            _option(
                "--older-than",
                type=duration,
                default="7d",
                metavar="AGE",
                help="Spare younger files, as in 0s, 12h or 30d (default: 7d)",
            ),
            _switch("--dry-run", "Report what would go, and delete nothing"),
            _switch("--list", "Print each file that goes, in place of the summary"),
            _switch(
                "--include-unmarked",
                "Also delete files with no deployment name, such as the stock backend's."
                " Unsafe if another Airflow writes such files below the same path",
            ),
            _switch("--ignore-archives", "Also delete files that only the archive tables of `db clean` refer to"),
            _switch("--force", "Go on although the database refers to none of the files"),
            ARG_YES,
            _OUTPUT,
            ARG_VERBOSE,
        ),
    ),
)


def get_cli_commands() -> list[GroupCommand]:
    return [GroupCommand(name="xcom-files", help=SUMMARY, subcommands=COMMANDS)]
