"""Runs one command: with the database's connections in reach, logs out of its output, and errors as exit codes."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from importlib import import_module

from airflow.providers.common.io_xcom.cli.failures import CommandError
from airflow.providers.common.io_xcom.cli.output import say
from airflow.providers.common.io_xcom.compat.cli import run_command
from airflow.providers.common.io_xcom.errors import SettingError, XComFileError

_INTERRUPTED, _READER_LEFT = 130, 141


def run(module: str, arguments: Namespace) -> None:
    def command(arguments: Namespace) -> None:
        import_module(module).run(arguments)
        sys.stdout.flush()

    try:
        run_command(command, arguments)
    except (CommandError, SettingError, XComFileError) as error:
        if arguments.verbose and error.__cause__:
            sys.excepthook(type(error), error, error.__traceback__)
        say(f"Error: {error}")
        raise SystemExit(getattr(error, "status", CommandError.status)) from None
    except KeyboardInterrupt:
        say("Interrupted.")
        raise SystemExit(_INTERRUPTED) from None
    except BrokenPipeError:
        # As under `| head`. Python would try to flush the rest on exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise SystemExit(_READER_LEFT) from None
