"""``show``: one XCom's path, columns and first rows, and the DuckDB query that reads it."""

from __future__ import annotations

import json
from argparse import Namespace
from dataclasses import asdict
from typing import Any

import sqlalchemy as sa

from airflow.providers.common.io_xcom.cli import database, ids, xcoms
from airflow.providers.common.io_xcom.cli.failures import CommandError
from airflow.providers.common.io_xcom.cli.output import (
    FOR_PROGRAMS,
    Record,
    print_document,
    print_records,
    print_table,
    size_text,
    visible,
)
from airflow.providers.common.io_xcom.cli.xcoms import XComRow
from airflow.providers.common.io_xcom.preview import column_types, preview
from airflow.providers.common.io_xcom.tables.table import table_expression

_VALUE_CHARACTERS = 1000
_CHOICES_NAMED = 10


def run(arguments: Namespace) -> None:
    row = _chosen(arguments)
    reference = row.reference()
    facts: Record = row.xcom._asdict()
    for name in ("path", "format", "compression", "rows", "size"):
        facts[name] = getattr(reference, name, None)
    types = column_types(reference) if reference else None
    facts["columns"] = None if types is None else [{"name": name, "type": kind} for name, kind in types]
    facts["preview"] = reference and asdict(preview(reference, arguments.limit))
    if reference:
        # Only the tab can unfold a cell.
        del facts["preview"]["expanded"]
    facts["value"] = None if reference else _start_of(row.value())
    facts["xcom_table"], facts["why_no_table"] = _table(row)
    if arguments.output in FOR_PROGRAMS:
        print_document(facts, arguments.output)
    else:
        _print(row, facts, arguments.output)


def _chosen(arguments: Namespace) -> XComRow:
    filters = ids.filters_from(arguments)
    rows = xcoms.view(filters)
    run = f" in run {filters['run_id']!r}" if "run_id" in filters else ""
    task = f"Task {filters['task_id']!r} of Dag {filters['dag_id']!r}{run}"
    key = ids.resolved(arguments.key, rows.c.key, [], f"{task} has no XCom")
    names = (rows.c.run_id, rows.c.map_index, rows.c.ti_id, rows.c.is_current)
    found = list(database.fetch(sa.select(*names).where(rows.c.key == key).order_by(rows.c.timestamp.desc())))
    if arguments.ti_id:
        # Of two rows of one attempt, the newer hides the other.
        found = [row for row in found if _bare(row.ti_id) == _bare(arguments.ti_id)][:1]
    else:
        found = [row for row in found if row.is_current]
    if not found:
        which = f"for task instance {arguments.ti_id}" if arguments.ti_id else "from its current attempt"
        raise CommandError(f"{task} has no XCom {key!r} {which}. `ls -o json` gives each attempt's id for --ti-id.")

    found = [row for row in found if row.run_id == found[0].run_id]
    indexes = sorted({row.map_index for row in found})
    if arguments.map_index is not None:
        found = [row for row in found if row.map_index == arguments.map_index]
    if len({row.map_index for row in found}) != 1:
        named = ", ".join(map(str, indexes[:_CHOICES_NAMED])) + f" ... {indexes[-1]}" * (len(indexes) > _CHOICES_NAMED)
        raise CommandError(f"{task} has XCom {key!r} at the indexes {named}. Choose one with --map-index.")
    if len(found) > 1:
        named = ", ".join(row.ti_id for row in found[:_CHOICES_NAMED])
        raise CommandError(f"{task} has that index in several iterations. Choose with --ti-id from {named}.")

    same = (column == value for column, value in zip(names, found[0], strict=True))
    if not (whole := list(database.fetch(sa.select(rows).where(rows.c.key == key, *same)))):
        raise CommandError(f"{task} has just lost its XCom {key!r}. Try again when it has finished.")
    return XComRow.of(whole[0])


def _bare(ti_id: str | None) -> str:
    return (ti_id or "").replace("-", "")


def _start_of(value: Any) -> str:
    text = json.dumps(value)
    return text if len(text) <= _VALUE_CHARACTERS else f"{text[:_VALUE_CHARACTERS]}…"


def _table(row: XComRow) -> tuple[str | None, str | None]:
    """Return the table expression, or why there is none."""
    try:
        return table_expression([(row.xcom, row.value())]), None
    except (ValueError, TypeError, ImportError) as error:
        return None, str(error)


def _print(row: XComRow, facts: Record, style: str) -> None:
    print(visible(str(row.xcom)))
    if facts["path"] is None:
        print(f"In the database, with no file: {facts['value']}")
    else:
        print(f"Path:   {visible(facts['path'])}")
        print(f"Format: {', '.join(filter(None, (facts['format'], facts['compression'])))}")
    if facts["rows"] is not None:
        print(f"Rows:   {facts['rows']:,}")
    if facts["size"] is not None:
        print(f"Size:   {size_text(facts['size'])}")
    if facts["columns"]:
        print("\nColumns:")
        print_records(facts["columns"], style)
    if facts["preview"]:
        _print_preview(facts["preview"], style)
    if facts["xcom_table"]:
        print(f"\nIn DuckDB:\nSELECT * FROM {facts['xcom_table']};")
    else:
        print(f"\n{visible(facts['why_no_table'])}")


def _print_preview(first: Record, style: str) -> None:
    if first["extent"]:
        print(f"\n{first['extent']}")
    if first["tree"]:
        print(*map(visible, first["tree"]), sep="\n")
    elif first["columns"] and first["rows"]:
        print_table(first["columns"], (["NULL" if c is None else c for c in line] for line in first["rows"]), style)
    if first["note"]:
        print(f"\n{visible(first['note'])}")
