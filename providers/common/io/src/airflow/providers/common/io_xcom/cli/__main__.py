"""The same commands for Airflow 3.0 and 3.1, which take none from a provider."""

from __future__ import annotations

from argparse import ArgumentParser

from airflow.providers.common.io_xcom.cli.definition import COMMANDS, SUMMARY


def parser() -> ArgumentParser:
    root = ArgumentParser(prog=f"python -m {__package__}", description=SUMMARY)
    commands = root.add_subparsers(dest="subcommand", metavar="COMMAND", required=True)
    for command in COMMANDS:
        child = commands.add_parser(command.name, help=command.help, description=command.description)
        for argument in command.args:
            argument.add_to_parser(child)
        child.set_defaults(func=command.func)
    return root


if __name__ == "__main__":
    arguments = parser().parse_args()
    arguments.func(arguments)
