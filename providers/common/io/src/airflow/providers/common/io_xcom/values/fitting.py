"""Makes a reference fit its row, by moving details to a file beside the value's."""

from __future__ import annotations

import json
from dataclasses import replace

from airflow.providers.common.io_xcom.reference import MAX_ROW_BYTES, Reference
from airflow.providers.common.io_xcom.settings import settings
from airflow.providers.common.io_xcom.storage import files
from airflow.providers.common.io_xcom.storage.names import FileName

# Keys and file names can be data, and threshold 0 is how a deployment keeps all data out of its database.
_MAY_BE_DATA = ("columns", "notes", "files")
# For the sidecar's own entry, beside its path.
_SIDECAR_BYTES = 300


def fitted(reference: Reference, owner: str) -> Reference:
    reference = replace(reference, xcom=owner)
    if not (moved := _details_to_move(reference)):
        return reference
    name = FileName.of_url(reference.path)
    assert name
    location = settings().require_base().child(name._replace(role="meta", extension=".meta"))
    data = json.dumps({detail: reference.details[detail] for detail in moved}).encode()
    size, checksum, _ = files.put(location, owner, data)
    return replace(
        reference,
        details={detail: content for detail, content in reference.details.items() if detail not in moved},
        sidecar={"holds": sorted(moved), "path": location.url, "size": size, "checksum": checksum},
    )


def _details_to_move(reference: Reference) -> list[str]:
    texts = {name: json.dumps(detail) for name, detail in reference.details.items()}
    private = _MAY_BE_DATA if settings().threshold == 0 else ()
    # PostgreSQL refuses NUL, and every database a lone surrogate, which a file's name can hold.
    moved = [
        name
        for name, text in texts.items()
        if (name in private and text != "[]") or "\\u0000" in text or "\\udc" in text
    ]
    without_details = json.dumps(replace(reference, details={}).to_row())
    room = MAX_ROW_BYTES - len(without_details) - 2 * len(reference.path) - _SIDECAR_BYTES
    for name in sorted(texts.keys() - moved, key=lambda name: len(texts[name])):
        room -= len(texts[name])
        if room < 0:
            moved.append(name)
    return moved
