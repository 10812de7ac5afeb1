"""Sends a stored file as it is, verified a block at a time."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import ExitStack

from fastapi.responses import StreamingResponse

from airflow.providers.common.io_xcom.reference import Reference, XComId
from airflow.providers.common.io_xcom.storage import compression
from airflow.providers.common.io_xcom.storage.names import FileName, safe
from airflow.providers.common.io_xcom.ui.vetting import pinned
from airflow.providers.common.io_xcom.values.source import FileSource

_PIECE_BYTES = 2**20


def download(reference: Reference, xcom: XComId) -> StreamingResponse:
    """Raise for damage in the first block. Later damage ends the response short of its stated length."""
    with ExitStack() as closing:
        stored = FileSource(closing.enter_context(pinned(reference))).file
        stored.check_size()
        file = closing.enter_context(stored.open())
        size = file.seek(0, io.SEEK_END)
        file.seek(0)
        first = file.read(_PIECE_BYTES)
        still_open = closing.pop_all()

    def pieces() -> Iterator[bytes]:
        with still_open:
            yield b""
            yield first
            yield from iter(lambda: file.read(_PIECE_BYTES), b"")

    # A generator cleans up when it is dropped only if it has started, and a client can leave before that.
    next(body := pieces())
    headers = {
        "Content-Disposition": f'attachment; filename="{_file_name(reference, xcom)}"',
        "Content-Length": str(size),
        # Airflow would compress the response and drop its length, by which a client knows that it is whole.
        "Content-Encoding": "identity",
        "Content-Security-Policy": "sandbox; default-src 'none'",
    }
    return StreamingResponse(body, headers=headers, media_type="application/octet-stream")


def _file_name(reference: Reference, xcom: XComId) -> str:
    name = FileName.of_url(reference.path)
    extension = name.extension if name else ".json" + compression.extension_of(reference.compression)
    index = f".{xcom.map_index}" if xcom.map_index >= 0 else ""
    return f"{safe(xcom.task_id)}{index}.{safe(xcom.key)}{extension}"
