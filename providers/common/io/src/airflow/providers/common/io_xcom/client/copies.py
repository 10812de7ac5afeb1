"""Verified local copies of XComs' files. They lie where the client puts them, whatever a row says."""

from __future__ import annotations

import io
import tarfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path, PureWindowsPath

from airflow.providers.common.io_xcom.errors import XComFileError
from airflow.providers.common.io_xcom.reference import Reference
from airflow.providers.common.io_xcom.storage.names import FileName
from airflow.providers.common.io_xcom.values.members import has_members, members_of
from airflow.providers.common.io_xcom.values.source import FileSource

_PIECE_BYTES = 2**20


class LocalSource(FileSource):
    def part(self, claimed: Reference) -> FileSource:
        """A part lies beside its parent, and with a name of ours it cannot lead out of their folder."""
        if not FileName.of_url(claimed.path):
            raise XComFileError(f"{self.reference.xcom} names a part that is not one of its own, so it is not read.")
        return super().part(replace(claimed, sidecar=None))


def path_in(folder: Path, reference: Reference) -> Path:
    return folder / str(FileName.of_url(reference.path) or "value/value.json")


def local(folder: Path, reference: Reference) -> Reference:
    return replace(reference, path=f"file://{path_in(folder, reference)}", conn_id=None, sidecar=None)


def save(pieces: Iterator[bytes], reference: Reference, folder: Path) -> None:
    """Write what the API server sends for an XCom into an empty folder, and check it against the row."""
    path = path_in(folder, reference)
    if reference.format == "folder":
        _unpack(pieces, path, reference.xcom)
    elif has_members(reference):
        _unpack(pieces, path.parent, reference.xcom)
    else:
        _write(pieces, path)
    try:
        for member in members_of(LocalSource(local(folder, reference))):
            (stored := FileSource(member.reference).file).check_size()
            with stored.open() as file:
                while file.read(_PIECE_BYTES):
                    pass
    except XComFileError as error:
        raise XComFileError(f"{reference.xcom} did not arrive as it was written. Try again.") from error


def _unpack(pieces: Iterator[bytes], folder: Path, owner: str) -> None:
    folder.mkdir(parents=True)
    with tarfile.open(fileobj=_Reading(pieces), mode="r|", bufsize=_PIECE_BYTES) as archive:
        for entry in archive:
            # Windows' spelling of paths takes in POSIX's.
            name = PureWindowsPath(entry.name)
            if name.root or ".." in name.parts or not (content := entry.isfile() and archive.extractfile(entry)):
                raise XComFileError(f"{owner} holds {entry.name!r}, which is not a file within it.")
            _write(iter(partial(content.read, _PIECE_BYTES), b""), folder / entry.name)


def _write(pieces: Iterator[bytes], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        file.writelines(pieces)


class _Reading(io.RawIOBase):
    """``tarfile`` takes a stream's pieces in whatever size they come."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces = filter(None, pieces)

    def read(self, _size: int = -1) -> bytes:
        return next(self._pieces, b"")
