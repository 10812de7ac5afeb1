"""``ls``: the XComs that are in files, from their references alone."""

from __future__ import annotations

from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass

from airflow.providers.common.io_xcom.cli import ids, xcoms
from airflow.providers.common.io_xcom.cli.failures import CommandError
from airflow.providers.common.io_xcom.cli.output import (
    FOR_PROGRAMS,
    Record,
    counted,
    print_records,
    say,
    size_text,
    visible,
    with_progress,
)
from airflow.providers.common.io_xcom.errors import XComFileError
from airflow.providers.common.io_xcom.reference import Reference
from airflow.providers.common.io_xcom.settings import settings
from airflow.providers.common.io_xcom.values.parts import parts_of

_GROUPS = {"dag": ("dag_id",), "run": ("dag_id", "run_id"), "task": ("dag_id", "task_id")}
_TOO_WIDE_FOR_A_TABLE = ("compression", "ti_id", "path")


@dataclass
class _Total:
    xcoms: int = 0
    rows: int = 0
    size: int = 0
    unmeasured: int = 0

    def add(self, record: Record) -> None:
        self.xcoms += 1
        self.rows += record["rows"] or 0
        self.size += record["size"] or 0
        self.unmeasured += record["size"] is None

    def __str__(self) -> str:
        unmeasured = f" ({self.unmeasured:,} of unknown size)" if self.unmeasured else ""
        return f"Total: {counted(self.xcoms, 'XCom')}{unmeasured}, {counted(self.rows, 'row')}, {size_text(self.size)}"


class _Listing:
    def __init__(self) -> None:
        self.total, self.unreadable = _Total(), 0

    def records(self, filters: Mapping[str, str]) -> Iterator[Record]:
        for row in xcoms.possible_references(filters):
            try:
                reference = row.reference()
            except XComFileError as error:
                self.unreadable += 1
                say(visible(f"{row.xcom}: {error}"))
                continue
            if reference:
                record = _record(row, reference)
                self.total.add(record)
                yield record


def run(arguments: Namespace) -> None:
    settings()
    listing = _Listing()
    records = listing.records(ids.filters_from(arguments))
    if arguments.by:
        records = _totals(with_progress(records, "Read {} XComs"), _GROUPS[arguments.by])
    elif arguments.output == "table":
        records = ({name: record[name] for name in record if name not in _TOO_WIDE_FOR_A_TABLE} for record in records)
    print_records(records, arguments.output)
    if arguments.output in (*FOR_PROGRAMS, "plain"):
        say(str(listing.total))
    else:
        print(f"\n{listing.total}")
    if listing.unreadable:
        raise CommandError(f"The list lacks {counted(listing.unreadable, 'XCom')}, for the reasons above.")


def _record(row: xcoms.XComRow, reference: Reference) -> Record:
    return {
        "dag_id": row.xcom.dag_id,
        "run_id": row.xcom.run_id,
        "task_id": row.xcom.task_id,
        "map_index": row.xcom.map_index,
        "key": row.xcom.key,
        "attempt": "current" if row.is_current else "earlier",
        "format": reference.format,
        "compression": reference.compression,
        "rows": reference.rows,
        "size": _size(reference),
        "ti_id": row.ti_id,
        "path": reference.path,
    }


def _size(reference: Reference) -> int | None:
    """Return the bytes in a value's file and its parts, or None if only the store knows."""
    in_store = reference.sidecar["holds"] if reference.sidecar else ()
    if reference.size is None or "parts" in in_store or ("parts" in reference.details and "notes" in in_store):
        return None
    # Another XCom's files, as the items of multiple_outputs are, count there.
    own_parts = (part for part in parts_of(reference.details) if part.token == reference.token)
    return reference.size + sum(part.size or 0 for part in own_parts)


def _totals(records: Iterator[Record], names: tuple[str, ...]) -> Iterator[Record]:
    totals: defaultdict[tuple[str, ...], _Total] = defaultdict(_Total)
    for record in records:
        totals[tuple(record[name] for name in names)].add(record)
    for group in sorted(totals):
        yield dict(zip(names, group, strict=True)) | asdict(totals[group])
