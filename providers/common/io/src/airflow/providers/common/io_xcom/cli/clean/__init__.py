"""``clean``: survey the store and the database, show the result, ask, and only then delete."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Iterator
from datetime import UTC, datetime

from airflow.providers.common.io_xcom.cli import database
from airflow.providers.common.io_xcom.cli.clean.ledger import Ledger, Tally, Verdict, temporary_ledger
from airflow.providers.common.io_xcom.cli.clean.removal import remove
from airflow.providers.common.io_xcom.cli.clean.survey import survey
from airflow.providers.common.io_xcom.cli.failures import RefusedError
from airflow.providers.common.io_xcom.cli.output import Record, counted, print_records, say, size_text, with_progress
from airflow.providers.common.io_xcom.settings import Location, settings

# A word for programs, and the reason for people.
_GOING = {
    "value": "no row refers to them",
    "stock": "the stock backend's, and no row refers to them",
    "copy": "materialized copies",
    "page": "pages of extracts that cannot resume",
    "upload": "abandoned multipart uploads",
}
_STAYING = {
    Verdict.REFERENCED: "a row refers to them",
    Verdict.ARCHIVED: "an archive of `db clean` refers to them; `airflow db drop-archived` or --ignore-archives",
    Verdict.UNFINISHED: "their task has not finished",
    Verdict.YOUNG: "younger than --older-than",
    Verdict.DURING_A_TASK: "just written, while a task is running",
    Verdict.UNMARKED: "no deployment's mark; see --include-unmarked",
    Verdict.OTHER_DEPLOYMENT: "marked by another deployment",
    Verdict.FOREIGN: "neither backend wrote them",
}


def run(arguments: Namespace) -> None:
    base = settings().require_base()
    if not (settings().deployment or arguments.include_unmarked):
        say(
            "[xcom_files] deployment is not set, so no file is marked as this Airflow's, and all stay. Set it on every"
            " worker and here. For files written without it, pass --include-unmarked if no other Airflow writes to"
            f" {base.url}."
        )
    with temporary_ledger() as ledger:
        tallies = survey(
            ledger,
            older_than=arguments.older_than,
            include_unmarked=arguments.include_unmarked,
            ignore_archives=arguments.ignore_archives,
        )
        going = [tally for tally in tallies if tally.verdict == Verdict.GOES]
        amount = f"{counted(sum(t.files for t in going), 'file')} ({size_text(sum(t.size for t in going))})"
        if going and not (arguments.force or ledger.is_vouched_for()):
            raise RefusedError(
                f"The database {database.address()} refers to none of this deployment's files in {base.url}, so it"
                " is probably the wrong one, or empty. Nothing was deleted. Check [database] sql_alchemy_conn and"
                f" [xcom_files] deployment. If both are right, pass --force to delete {amount}."
            )
        print_records(_files(base, ledger) if arguments.list else map(_summary, tallies), arguments.output)
        sys.stdout.flush()
        if not going:
            say("Nothing to delete.")
        elif arguments.dry_run:
            say(f"Dry run: {amount} would be deleted from {base.url}.")
        elif arguments.yes or _confirmed(f"Delete {amount} from {base.url}?"):
            remove(base, with_progress((entry for entry, _ in ledger.going()), "Deleting: {} files so far"))
            say(f"Deleted {amount} from {base.url}.")
        else:
            raise RefusedError("Not confirmed, so nothing was deleted. Answer y, or pass --yes.")


def _summary(tally: Tally) -> Record:
    goes = tally.verdict == Verdict.GOES
    return {
        "action": "delete" if goes else "keep",
        "group": tally.kind if goes else tally.verdict.name.lower(),
        "files": tally.files,
        "size": tally.size,
        "why": _GOING[tally.kind] if goes else _STAYING[tally.verdict],
    }


def _files(base: Location, ledger: Ledger) -> Iterator[Record]:
    for entry, kind in ledger.going():
        modified = datetime.fromtimestamp(entry.modified, UTC).isoformat(timespec="seconds")
        yield {"group": kind, "size": entry.size, "modified": modified, "path": base.child(entry.name).url}


def _confirmed(question: str) -> bool:
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline() if sys.stdin else ""
    if not (answer and sys.stdin.isatty()):
        say("")
    return answer.strip().lower() in ("y", "yes")
