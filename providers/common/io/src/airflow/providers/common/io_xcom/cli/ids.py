"""From the ids that somebody typed to the ones in the database."""

from __future__ import annotations

from argparse import Namespace
from difflib import get_close_matches
from typing import Any

import sqlalchemy as sa

from airflow.providers.common.io_xcom.cli import database
from airflow.providers.common.io_xcom.cli.failures import CommandError

_NOUNS = {"dag_id": "Dag", "task_id": "task", "run_id": "run"}


def filters_from(arguments: Namespace) -> dict[str, str]:
    filters: dict[str, str] = {}
    for name, noun in _NOUNS.items():
        if (typed := getattr(arguments, name)) is not None:
            ti = database.table("task_instance")
            within = [ti.c[earlier] == value for earlier, value in filters.items()]
            owner = f"Dag {filters['dag_id']!r}" if "dag_id" in filters else "The database"
            filters[name] = resolved(typed, ti.c[name], within, f"{owner} has no task instance for the {noun}")
    return filters


def resolved(typed: str, column: Any, within: list[Any], complaint: str) -> str:
    """Return the value of the column that was meant. Case and outer spaces matter only where they tell two apart."""
    query = sa.select(column).where(*within).distinct()
    if exact := list(database.fetch(query.where(column == typed))):
        return str(exact[0][0])
    known: list[str] = sorted(value for (value,) in database.fetch(query))
    if typed.strip() in known:
        return typed.strip()
    alike = [value for value in known if value.strip().casefold() == typed.strip().casefold()]
    if len(alike) == 1:
        return alike[0]
    if close := alike or get_close_matches(typed.strip(), known):
        raise CommandError(f"{complaint} {typed!r}. Did you mean {' or '.join(map(repr, close))}?")
    choices = f"Choose one such as {', '.join(map(repr, known[-5:]))}" if known else "It has none at all"
    raise CommandError(f"{complaint} {typed!r}. {choices}.")
