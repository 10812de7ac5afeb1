"""``check --verify``: reads every stored file, and compares it with its reference."""

from __future__ import annotations

import json
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from airflow.providers.common.io_xcom.cli import xcoms
from airflow.providers.common.io_xcom.cli.output import Record, counted, with_progress
from airflow.providers.common.io_xcom.cli.trial import FAILED, OK, Step
from airflow.providers.common.io_xcom.cli.xcoms import XComRow
from airflow.providers.common.io_xcom.errors import XComFileError
from airflow.providers.common.io_xcom.reference import XComId
from airflow.providers.common.io_xcom.storage import files
from airflow.providers.common.io_xcom.values.parts import parts_of
from airflow.providers.common.io_xcom.values.source import FileSource

# Each holds a block of a file.
_READERS = 4
_BATCH = 64
_PIECE = 2**20


def verify(filters: Mapping[str, str]) -> tuple[Step, list[Record]]:
    """Return the outcome, and a record for each XCom that a pull could not read."""
    outcomes: Counter[str] = Counter()
    problems: dict[XComRow, str] = {}
    for row, outcome in with_progress(_outcomes(filters), "Verified {} XComs"):
        if isinstance(outcome, XComFileError):
            problems[row] = str(outcome)
        else:
            outcomes[outcome] += 1
    # An XCom that was cleared meanwhile took its file with it, and that is no damage.
    damaged = [row for row in xcoms.possible_references(filters) if row in problems] if problems else []
    detail = f"{counted(outcomes['whole'], 'XCom')} whole, {len(damaged):,} damaged or missing"
    if outcomes["stock"]:
        detail += f", {outcomes['stock']:,} readable but without a checksum (the stock backend's)"
    records = [row.xcom._asdict() | {"problem": problems[row]} for row in damaged]
    return Step("verify", FAILED if damaged else OK, f"{detail}."), records


def _outcomes(filters: Mapping[str, str]) -> Iterator[tuple[XComRow, str | XComFileError]]:
    # Reading may take hours, and no transaction should stay open that long.
    with tempfile.TemporaryFile("w+") as spool, ThreadPoolExecutor(_READERS) as pool:
        spool.writelines(f"{json.dumps(row)}\n" for row in xcoms.possible_references(filters))
        spool.seek(0)
        rows = (XComRow(XComId(*xcom), *rest) for xcom, *rest in map(json.loads, spool))
        while batch := list(islice(rows, _BATCH)):
            yield from zip(batch, pool.map(_outcome, batch), strict=True)


def _outcome(row: XComRow) -> str | XComFileError:
    try:
        if (reference := row.reference()) is None:
            return "no file"
        source = FileSource(reference)
        if reference.checksum is None:
            _read_stock(source)
            return "stock"
        for each in (source, *map(source.part, parts_of(source.details()))):
            for stored in each.files().values():
                with stored.open() as file:
                    while file.read(_PIECE):
                        pass
    except XComFileError as error:
        return error
    return "whole"


def _read_stock(source: FileSource) -> None:
    """With no checksum, only the decompressor and the ends of the JSON text can show damage."""
    try:
        with source.open() as file:
            first = last = file.read(_PIECE)
            while piece := file.read(_PIECE):
                last = piece
    except XComFileError:
        raise
    except Exception as error:
        raise source.file.damaged(files.describe(error)) from error
    if not first or not last.rstrip().endswith({b"[": b"]", b"{": b"}", b'"': b'"'}.get(first[:1], b"")):
        raise source.file.damaged("its JSON is cut short")
