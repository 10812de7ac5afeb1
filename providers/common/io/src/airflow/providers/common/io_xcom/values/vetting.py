"""Decides which files the API server may open for a row.

A Dag's author can write any row, and the API server can read more than they can. So a row is only a claim.
"""

from __future__ import annotations

import errno
import json
import os
import stat
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

import msgspec

from airflow.providers.common.io_xcom import inline
from airflow.providers.common.io_xcom.errors import SettingError, XComFileError
from airflow.providers.common.io_xcom.reference import Reference, XComId
from airflow.providers.common.io_xcom.settings import COMPRESSIONS, Location, settings
from airflow.providers.common.io_xcom.storage.files import StoredFile, describe
from airflow.providers.common.io_xcom.storage.names import FileName, folder_of
from airflow.providers.common.io_xcom.values import stock_rows
from airflow.providers.common.io_xcom.values.members import Member, members_of
from airflow.providers.common.io_xcom.values.rows import reference_in
from airflow.providers.common.io_xcom.values.source import FileSource

_MAX_SIDECAR_BYTES = 64 * 2**20


class RefusedError(Exception):
    """A row names a file that is not served."""


class _Sidecar(msgspec.Struct):
    holds: list[str]
    path: str
    size: int
    checksum: int


def vetted(row: Any, xcom: XComId) -> Reference | None:
    """Return the file that a row refers to, or None if it holds its value. Nothing is opened."""
    try:
        if (claimed := reference_in(row)) is None:
            return None
        sidecar = msgspec.convert(claimed.sidecar, _Sidecar) if claimed.sidecar else None
    except SettingError:
        raise
    except XComFileError as error:
        raise RefusedError(str(error)) from error
    except (KeyError, TypeError, ValueError, msgspec.ValidationError) as error:
        raise RefusedError(f"{xcom} is not a well-formed reference to a file.") from error
    reference = _well_formed(claimed, str(xcom))
    base = settings().require_base()
    if isinstance(row, str):
        name = base.name_of(reference.path) or ""
        is_own = stock_rows.is_stock_name(name) and name.startswith(f"{xcom.dag_id}/")
    else:
        is_own = _is_named_for(xcom, reference.path, "") and None not in (reference.size, reference.checksum)
    if not is_own or (sidecar and not _is_named_for(xcom, sidecar.path, "meta")):
        raise RefusedError(
            f"{xcom} names a file that is not one of its own below [common.io] xcom_objectstorage_path,"
            " so it is not served. If that setting has changed, restore it or clear the task."
        )
    if sidecar and not 0 <= sidecar.size <= _MAX_SIDECAR_BYTES:
        raise RefusedError(f"{xcom} has a description that is too large to load here.")
    return replace(reference, conn_id=base.conn_id)


def _well_formed(claimed: Reference, owner: str) -> Reference:
    try:
        reference = msgspec.convert(claimed.serialize(), Reference)
    except msgspec.ValidationError as error:
        raise RefusedError(f"{owner} is not a well-formed reference to a file.") from error
    if reference.compression not in (None, *COMPRESSIONS):
        raise RefusedError(f"{owner} has an unknown compression.")
    return replace(reference, xcom=owner)


def _is_named_for(xcom: XComId, url: str, role: str) -> bool:
    """Rights are granted by Dag, so the files of another one are as foreign as any."""
    name = FileName.parse(settings().require_base().name_of(url) or "")
    return name is not None and (name.folder, name.role) == (folder_of(xcom.dag_id, xcom.run_id, xcom.task_id), role)


def described(reference: Reference) -> Reference:
    """Return a vetted reference with all its details in it."""
    if not (sidecar := reference.sidecar):
        return reference
    claimed = replace(reference, path=sidecar["path"], size=sidecar["size"], checksum=sidecar["checksum"], sidecar=None)
    with pinned(replace(claimed, details={})) as stored:
        return replace(reference, details=reference.details | json.loads(stored.read()), sidecar=None)


def vetted_members(reference: Reference) -> list[Member]:
    """Parts lie beside a value's own file whatever its notes say, so they too belong to the XCom's task."""
    members = members_of(FileSource(described(reference)))
    folder = reference.path.rpartition("/")[0]
    if any(member.place and not FileName.of_url(f"{folder}/{member.name.partition('/')[0]}") for member in members):
        raise RefusedError(f"{reference.xcom} names a part that is not one of its own, so it is not served.")
    return [member._replace(reference=_well_formed(member.reference, reference.xcom)) for member in members]


@contextmanager
def pinned(reference: Reference) -> Iterator[StoredFile]:
    """Give a described reference's file in such a way that it cannot be led elsewhere while it is in use.

    Whoever can write to a shared folder can put a link there, also just after it was checked. So a local
    file is opened once without following links, and then named by its descriptor.
    """
    base = settings().require_base()
    if base.scheme != "file":
        yield FileSource(reference).file
        return
    with ExitStack() as closing:
        alias = f"file:///dev/fd/{_open_below(base, reference.path, reference.xcom, closing)}"
        try:
            yield FileSource(replace(reference, path=alias)).file
        except XComFileError as error:
            raise XComFileError(str(error).replace(f"{alias}:", f"{reference.path}:")) from error


def vetted_pull(row: Any, xcom: XComId) -> Any:
    """Pull in the API server, as Airflow 3.0 does for REST's ``deserialize=true``."""
    reference = vetted(row, xcom)
    return _VettedSource(reference).value() if reference else inline.load(row)


class _VettedSource(FileSource):
    """Reads a vetted reference's value, and its parts, from pinned files."""

    def __init__(self, reference: Reference) -> None:
        super().__init__(described(reference))

    @cached_property
    def file(self) -> StoredFile:
        # A stream is read for as long as someone holds it.
        weakref.finalize(self, (closing := ExitStack()).close)
        return closing.enter_context(pinned(self.reference))


def _open_below(base: Location, url: str, owner: str, closing: ExitStack) -> int:
    refusal = RefusedError(f"{owner} names a link or a special file, so it is not served.")
    try:
        descriptor = os.open(base.url.removeprefix("file://"), os.O_RDONLY | os.O_DIRECTORY)
        closing.callback(os.close, descriptor)
        for segment in (base.name_of(url) or "").split("/"):
            # Opening a pipe would otherwise wait for a writer.
            descriptor = os.open(segment, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=descriptor)
            closing.callback(os.close, descriptor)
    except OSError as error:
        if error.errno == errno.ELOOP:
            raise refusal from error
        cause = "the file is missing on the API server" if error.errno == errno.ENOENT else describe(error)
        raise StoredFile(Location(url, None), owner, None).damaged(cause) from error
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        raise refusal
    return descriptor
