"""Puts a value in its files, and returns the reference to them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, BinaryIO, cast
from zlib import crc32

from airflow.providers.common.io_xcom import formats
from airflow.providers.common.io_xcom.errors import UnstorableValueError
from airflow.providers.common.io_xcom.exact import shapes
from airflow.providers.common.io_xcom.exact.parts import Attached, Together
from airflow.providers.common.io_xcom.formats import json_document, pandas_stack, raw
from airflow.providers.common.io_xcom.formats.base import Codec, Written
from airflow.providers.common.io_xcom.reference import FORMAT_VERSION, Reference, XComId
from airflow.providers.common.io_xcom.settings import Location, settings
from airflow.providers.common.io_xcom.storage import compression, files
from airflow.providers.common.io_xcom.storage.names import FOLDER_EXTENSION, FileName
from airflow.providers.common.io_xcom.values import iterators
from airflow.providers.common.io_xcom.values.handles import StoredValue
from airflow.providers.common.io_xcom.values.source import FileSource

# Each takes about 50 bytes of a row. Further shared files are copied.
_MAX_BORROWED = 200
# So many small frames in a value keep a path each, which an engine can read as it is.
_FEW_FRAMES = 10

Opener = Callable[[], AbstractContextManager[BinaryIO]]


@contextmanager
def writing(xcom: XComId, role: str = "", *, owner: str = "") -> Iterator[Writer]:
    """If the block fails, remove what it has written. ``owner`` names the value in errors if it is no XCom yet."""
    owner = owner or str(xcom)
    writer = Writer(xcom, role, owner)
    try:
        yield writer
    except BaseException as error:
        writer.remove_all()
        if isinstance(error, UnstorableValueError):
            raise UnstorableValueError(f"{owner} cannot be stored: {error}") from error.__cause__
        raise


class Writer:
    """Writes the files of one XCom. A ``role`` given to a method is that of a nested part."""

    def __init__(self, xcom: XComId, role: str, owner: str) -> None:
        self._xcom, self._role, self._owner = xcom, role, owner
        self._whole: Any = None
        self._written: list[Location] = []
        self._parts: list[str] = []
        self._part_count = self._small_frames = 0
        self._borrowed: list[str] = []

    @cached_property
    def _name(self) -> FileName:
        return FileName.new(self._xcom, settings().deployment)._replace(role=self._role)

    @property
    def has_parts(self) -> bool:
        return self._part_count > 0

    def write_unless_json(self, value: Any) -> Reference | None:
        """Write an XCom's whole value if it is of a kind that always has a file."""
        self._whole = value
        if isinstance(value, StoredValue) and (adopted := value.take()):
            return adopted
        return self.write(value) if isinstance(value, StoredValue) or formats.pick(value) else None

    def write(self, value: Any, chosen: Codec | None = None, role: str | None = None) -> Reference:
        if isinstance(value, StoredValue):
            return self.copy(value.reference, role)
        entry = chosen or formats.pick(value) or json_document.VALUE
        if not entry.consumes(value):
            return self.create(entry, lambda file: entry.write(value, file, self.attach), role)
        settings().require_base()
        items = iterators.items_or_file(value, self._xcom, self._whole)
        if isinstance(items, Reference):
            is_same_format = items.reader == entry.name
            return (
                self.copy(items, role) if is_same_format else self.write(iter(FileSource(items).value()), entry, role)
            )
        iterators.remember(value, self._xcom, None)
        reference = self.create(entry, lambda file: entry.write(items, file, self.attach), role)
        iterators.remember(value, self._xcom, reference)
        return reference

    def attach(self, value: Any) -> Attached | Together | None:
        """Give a nested frame, stream or file a file of its own, or let a small frame wait for others."""
        if not (chosen := formats.pick(value)) and not isinstance(value, StoredValue):
            return None
        return self._attach_small_frames if pandas_stack.takes(value, chosen) else self._attached(value, chosen)

    def _attach_small_frames(self, values: list[Any]) -> Iterator[Attached]:
        self._small_frames += len(values)
        for run in pandas_stack.runs_of(values):
            stack = None
            if self._small_frames > _FEW_FRAMES and len(run) > 1:
                # Alone, each frame is either stored or refused by its own name.
                with suppress(UnstorableValueError):
                    stack = self._attached(run, pandas_stack.STACK)
            for n, value in enumerate(run):
                yield Attached(f"frame {n} of {stack.text}", stack.reference, n) if stack else self._attached(value)

    def _attached(self, value: Any, chosen: Codec | None = None) -> Attached:
        self._part_count += 1
        if isinstance(value, StoredValue) and value.reference.shared and len(self._borrowed) < _MAX_BORROWED:
            part = value.reference
            self._borrowed.append(part.token)
        else:
            part = self.write(value, chosen, f"part{self._part_count}")
        self._parts.append(part.path)
        details = {name: detail for name, detail in part.details.items() if name != "columns"}
        return Attached(part.path, replace(part, details=details, borrowed=[]).serialize())

    def copy(self, original: Reference, role: str | None = None) -> Reference:
        """Each XCom has its own files, so that deleting one never breaks another."""
        source = FileSource(original)
        if original.format == raw.FOLDER.file_format:
            return self.folder(((name, file.open) for name, file in source.files().items()), role)
        if source.detail("parts"):
            return self.write(source.value(), formats.named(original.reader), role)
        location = self._new_location(original.extension, role)
        return self._stamped(original, location, self._copied(source.file.open, location), source.details())

    def folder(self, contents: Iterable[tuple[str, Opener]], role: str | None = None) -> Reference:
        """Copy files, by their relative names, below one new folder."""
        location = self._new_location(FOLDER_EXTENSION, role)
        copied = ((name, self._copied(opener, location.child(name))) for name, opener in contents)
        listed: list[list[Any]] = [[name, file.size, file.checksum, list(file.blocks)] for name, file in copied]
        if not listed and location.scheme == "file":
            os.makedirs(location.path)
        whole = files.Fingerprint(sum(entry[1] for entry in listed), crc32(ascii(listed).encode()))
        return self._stamped(_described(raw.FOLDER, Written()), location, whole, {"files": listed})

    def create(
        self, entry: Codec, write: Callable[[BinaryIO], Written], role: str | None = None, extension: str = ""
    ) -> Reference:
        packing = settings().compression if entry.compressible else None
        location = self._new_location((extension or entry.extension) + compression.extension_of(packing), role)
        # A part owns the parts attached while it is written. The whole value also owns those from before its
        # file was opened, when it was not yet known to be large.
        first_part = len(self._parts) if role else 0
        with files.create(location, self._owner) as upload:
            file = cast("BinaryIO", upload)
            with compression.wrap(packing, file, "wb") if packing else nullcontext(file) as stream:
                try:
                    written = write(stream)
                except BaseException:
                    upload.discard()
                    raise
        self._written.append(location)
        columns = None if written.columns is None else shapes.to_pairs(written.columns)
        details = {"columns": columns, "notes": written.notes, "parts": self._parts[first_part:] or None}
        return self._stamped(_described(entry, written, packing), location, upload.fingerprint, details)

    def remove_all(self) -> None:
        for location in self._written:
            with suppress(Exception):
                files.delete(location)

    def _copied(self, opener: Opener, location: Location) -> files.Fingerprint:
        with opener() as old, files.create(location, self._owner) as upload:
            raw.FILE.write(old, cast("BinaryIO", upload), self.attach)
        self._written.append(location)
        return upload.fingerprint

    def _new_location(self, extension: str, role: str | None) -> Location:
        name = self._name._replace(role=role or self._name.role, extension=extension)
        return settings().require_base().child(name)

    def _stamped(
        self, described: Reference, location: Location, fingerprint: files.Fingerprint, details: dict[str, Any]
    ) -> Reference:
        details = details | {"blocks": list(fingerprint.blocks) or None}
        return replace(
            described,
            path=location.url,
            conn_id=location.conn_id,
            xcom=self._owner,
            size=fingerprint.size,
            checksum=fingerprint.checksum,
            details={name: detail for name, detail in details.items() if detail is not None},
            sidecar=None,
            shared=False,
            borrowed=list(self._borrowed),
        )


def _described(entry: Codec, written: Written, packing: str | None = None) -> Reference:
    return Reference(
        version=FORMAT_VERSION,
        path="",
        conn_id=None,
        xcom="",
        format=entry.file_format,
        reader=entry.name,
        compression=packing,
        table=written.table,
        rows=written.rows,
        row_bytes=written.row_bytes,
    )
