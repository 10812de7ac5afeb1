"""Sends stored files as they are, verified a block at a time."""

from __future__ import annotations

import tarfile
import time
from collections.abc import AsyncIterator, Generator, Iterator
from itertools import chain, islice
from typing import NamedTuple

from fastapi.responses import StreamingResponse

from airflow.providers.common.io_xcom.reference import Reference, XComId
from airflow.providers.common.io_xcom.ui.patience import patiently
from airflow.providers.common.io_xcom.values.members import Member, download_name, has_members
from airflow.providers.common.io_xcom.values.vetting import pinned, vetted_members

_PIECE_BYTES = 2**20
_TAR_END = bytes(2 * tarfile.BLOCKSIZE)
# A whole block is fetched before any of it is sent.
_BLOCK_SECONDS = 60


class Download(NamedTuple):
    extension: str
    size: int
    pieces: Iterator[bytes]


def whole(reference: Reference) -> Download:
    """Begin to read an XCom: its file, or a tar archive if it is a folder or has parts."""
    members = vetted_members(reference)
    if not has_members(reference):
        return _one(members[0].reference, reference.extension)
    entries = [
        (_header(member.place if reference.format == "folder" else member.name, member), member) for member in members
    ]
    size = sum(len(header) + _padded(member.reference.size or 0) for header, member in entries)
    return _begun(Download(".tar", size + len(_TAR_END), _archive(entries)))


def single(member: Member) -> Download:
    return _one(member.reference, member.extension)


def verified_pieces(reference: Reference) -> Iterator[bytes]:
    return whole(reference).pieces


def response(download: Download, xcom: XComId, place: str = "") -> StreamingResponse:
    """Damage that shows only now ends the response short of its stated length."""

    async def body() -> AsyncIterator[bytes]:
        while (piece := await patiently(lambda: next(download.pieces, None), _BLOCK_SECONDS)) is not None:
            yield piece

    headers = {
        "Content-Disposition": f'attachment; filename="{download_name(xcom, download.extension, place)}"',
        "Content-Length": str(download.size),
        # Airflow would compress the response and drop its length, by which a client knows that it is whole.
        "Content-Encoding": "identity",
        "Content-Security-Policy": "sandbox; default-src 'none'",
    }
    return StreamingResponse(body(), headers=headers, media_type="application/octet-stream")


def _one(reference: Reference, extension: str) -> Download:
    with pinned(reference) as stored:
        size = stored.check_size()
    return _begun(Download(extension, size, _pieces(reference)))


def _begun(download: Download) -> Download:
    """Read the start now, so that damage there raises while a message can still be sent."""
    return download._replace(pieces=chain(list(islice(download.pieces, 2)), download.pieces))


def _pieces(reference: Reference) -> Generator[bytes]:
    with pinned(reference) as stored, stored.open() as file:
        yield from iter(lambda: file.read(_PIECE_BYTES), b"")


def _archive(entries: list[tuple[bytes, Member]]) -> Iterator[bytes]:
    for header, member in entries:
        size = member.reference.size or 0
        yield header
        yield from _pieces(member.reference)
        yield bytes(_padded(size) - size)
    yield _TAR_END


def _header(name: str, member: Member) -> bytes:
    entry = tarfile.TarInfo(name)
    entry.size, entry.mtime = member.reference.size or 0, int(time.time())
    return entry.tobuf()


def _padded(size: int) -> int:
    return size + -size % tarfile.BLOCKSIZE
