"""The private names of Airflow's command line. Every ``airflow`` command loads this."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from airflow.cli.cli_config import ARG_VERBOSE, ARG_YES, ActionCommand, Arg, GroupCommand

__all__ = ["ARG_VERBOSE", "ARG_YES", "ActionCommand", "Arg", "GroupCommand", "run_command"]


def run_command(command: Callable[[Namespace], None], arguments: Namespace) -> None:
    """Run it with the providers' settings, the database's connections, and no logs unless it is verbose."""
    from airflow.utils.cli import suppress_logs_and_warning
    from airflow.utils.providers_configuration_loader import providers_configuration_loaded

    with _as_server():
        suppress_logs_and_warning(providers_configuration_loaded(command))(arguments)


@contextmanager
def _as_server() -> Iterator[None]:
    """Without this, hooks skip the connections in the database. Airflow's own way to set it also runs migrations."""
    name = "_AIRFLOW_PROCESS_CONTEXT"
    before = os.environ.get(name)
    os.environ[name] = "server"
    try:
        yield
    finally:
        if before is None:
            del os.environ[name]
        else:
            os.environ[name] = before
