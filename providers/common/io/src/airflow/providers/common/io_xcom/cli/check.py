"""``check``: does the configuration work, what is still in the database, and are the files whole?"""

from __future__ import annotations

from argparse import Namespace

from airflow.providers.common.io_xcom.cli import ids
from airflow.providers.common.io_xcom.cli.failures import CommandError
from airflow.providers.common.io_xcom.cli.largest import largest_in_database
from airflow.providers.common.io_xcom.cli.output import FOR_PROGRAMS, Record, print_document, print_records
from airflow.providers.common.io_xcom.cli.trial import FAILED, OK, SKIPPED, Step, try_everything
from airflow.providers.common.io_xcom.cli.verify import verify
from airflow.providers.common.io_xcom.settings import settings

_HEADINGS = {"largest_in_database": "The largest XComs in the database", "damaged": "XComs that cannot be read"}


def run(arguments: Namespace) -> None:
    steps = try_everything()
    passed = {step.check for step in steps if step.status == OK}
    sections: dict[str, list[Record]] = {name: [] for name in _HEADINGS}
    filters = ids.filters_from(arguments) if "database" in passed else {}
    if "database" in passed:
        in_force = settings().threshold if {"backend", "settings"} <= passed else None
        sections["largest_in_database"] = largest_in_database(filters, in_force)
    if arguments.verify:
        # It needs no right to write, so a read-only connection can verify.
        step = Step("verify", SKIPPED, "Fix the database, settings and connection first.")
        if {"database", "connection"} <= passed:
            step, sections["damaged"] = verify(filters)
        steps.append(step)
    _print([step._asdict() for step in steps], sections, arguments.output)
    if failed := [step.check for step in steps if step.status == FAILED]:
        raise CommandError(f"These checks failed: {', '.join(failed)}.")


def _print(checks: list[Record], sections: dict[str, list[Record]], style: str) -> None:
    if style in FOR_PROGRAMS:
        print_document({"checks": checks, **sections}, style)
        return
    print_records(checks, style)
    for name, records in sections.items():
        if records:
            print(f"\n{_HEADINGS[name]}:")
            print_records(records, style)
