"""Decides which files the API server may open for a row.

A Dag's author can write any row, and the API server can read more than they can. So a row is only a claim.
"""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import msgspec

from airflow.providers.common.io_xcom.errors import SettingError, XComFileError
from airflow.providers.common.io_xcom.reference import Reference, XComId
from airflow.providers.common.io_xcom.settings import COMPRESSIONS, Location, settings
from airflow.providers.common.io_xcom.storage.files import StoredFile, describe
from airflow.providers.common.io_xcom.storage.names import FileName, folder_of
from airflow.providers.common.io_xcom.values import stock_rows
from airflow.providers.common.io_xcom.values.rows import reference_in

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
        reference = msgspec.convert(claimed.serialize(), Reference)
        sidecar = msgspec.convert(reference.sidecar, _Sidecar) if reference.sidecar else None
    except SettingError:
        raise
    except XComFileError as error:
        raise RefusedError(str(error)) from error
    except (KeyError, TypeError, ValueError) as error:
        raise RefusedError(f"{xcom} is not a well-formed reference to a file.") from error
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
    if reference.compression not in (None, *COMPRESSIONS):
        raise RefusedError(f"{xcom} has an unknown compression.")
    if sidecar and not 0 <= sidecar.size <= _MAX_SIDECAR_BYTES:
        raise RefusedError(f"{xcom} has a description that is too large to load here.")
    return replace(reference, conn_id=base.conn_id, xcom=str(xcom))


def _is_named_for(xcom: XComId, url: str, role: str) -> bool:
    """Rights are granted by Dag, so the files of another one are as foreign as any."""
    name = FileName.parse(settings().require_base().name_of(url) or "")
    return name is not None and (name.folder, name.role) == (folder_of(xcom.dag_id, xcom.run_id, xcom.task_id), role)


@contextmanager
def pinned(reference: Reference) -> Iterator[Reference]:
    """Give a reference that cannot be led elsewhere while it is in use.

    Whoever can write to a shared folder can put a link there, also just after it was checked. So local
    files are opened once without following links, and then named by their descriptors.
    """
    base = settings().require_base()
    if base.scheme != "file":
        yield reference
        return
    with ExitStack() as closing:
        real_urls = {}

        def pin(url: str) -> str:
            alias = f"file:///dev/fd/{_open_below(base, url, reference.xcom, closing)}"
            real_urls[alias] = url
            return alias

        sidecar = reference.sidecar and reference.sidecar | {"path": pin(reference.sidecar["path"])}
        held = replace(reference, path=pin(reference.path), sidecar=sidecar)
        try:
            yield held
        except XComFileError as error:
            message = str(error)
            for alias, url in real_urls.items():
                message = message.replace(f"{alias}:", f"{url}:")
            raise XComFileError(message) from error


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
