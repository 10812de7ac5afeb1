"""Tells the log how far a long transfer has come."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterable, Iterator
from typing import Any

REPORT_SECONDS = 10.0

log = logging.getLogger(__name__)


def reported(batches: Iterable[Any], verb: str, total: int | None = None) -> Iterator[Any]:
    rows, started = 0, time.monotonic()
    last_report = started
    for batch in batches:
        yield batch
        rows += len(batch)
        if (now := time.monotonic()) - last_report >= REPORT_SECONDS:
            log.info("%s %s rows in %.0f s", verb, f"{rows:,}" + (f" of {total:,}" if total else ""), now - started)
            last_report = now
