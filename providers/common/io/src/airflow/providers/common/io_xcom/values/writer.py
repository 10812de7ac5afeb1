"""Puts a value in its files, and returns the reference to them."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any, BinaryIO, cast

from airflow.providers.common.io_xcom import formats, inline
from airflow.providers.common.io_xcom.errors import UnstorableValueError
from airflow.providers.common.io_xcom.exact import shapes
from airflow.providers.common.io_xcom.exact.codec import Encoding
from airflow.providers.common.io_xcom.formats import json_document, raw
from airflow.providers.common.io_xcom.formats.base import Format, Written
from airflow.providers.common.io_xcom.reference import MAX_ROW_BYTES, Reference, XComId
from airflow.providers.common.io_xcom.settings import Location, settings
from airflow.providers.common.io_xcom.storage import compression, files
from airflow.providers.common.io_xcom.storage.names import FileName
from airflow.providers.common.io_xcom.values import small
from airflow.providers.common.io_xcom.values.handles import StoredValue
from airflow.providers.common.io_xcom.values.source import FileSource

# Iterators that a push has used up, by id, and their file unless that push failed. Holding on to the
# iterator keeps its id from being reused.
_consumed: dict[int, tuple[Any, Reference | None]] = {}


def to_row(xcom: XComId, value: Any, threshold: int) -> Any:
    """Return the row for a value, having written its files if it needs any."""
    with writing(xcom) as writer:
        if isinstance(value, StoredValue) and (adopted := value.take()):
            return writer.fitted(adopted).to_row()
        if isinstance(value, StoredValue) or formats.pick(value):
            return writer.fitted(writer.write(value)).to_row()
        return _json_row(writer, value, threshold)


def _json_row(writer: Writer, value: Any, threshold: int) -> Any:
    """Encode until the value proves large, and only then open a file."""
    encoding = Encoding(writer.attach)
    pieces, head, size = encoding.value(value), [], 0
    for piece in pieces:
        head.append(piece)
        size += len(piece)
        if 0 <= threshold <= size or writer.has_parts:
            break
    else:
        row = small.ordinary_row(value)
        wrapped = row is small.NOT_ORDINARY
        if threshold < 0 or small.size_of(json.loads(b"".join(head)) if wrapped else row) < threshold:
            return inline.wrap(b"".join(head), encoding.notes) if wrapped else row
    rest = chain(head, pieces)
    reference = writer.create(json_document.VALUE, lambda file: json_document.write_pieces(rest, encoding, file))
    return writer.fitted(reference).to_row()


@contextmanager
def writing(xcom: XComId, role: str = "") -> Iterator[Writer]:
    """If the block fails, remove what it has written."""
    writer = Writer(xcom, role)
    try:
        yield writer
    except BaseException as error:
        writer.remove_all()
        if isinstance(error, UnstorableValueError):
            raise UnstorableValueError(f"{xcom} cannot be stored: {error}") from error.__cause__
        raise


class Writer:
    """Writes the files of one XCom."""

    def __init__(self, xcom: XComId, role: str) -> None:
        self._xcom, self._role, self._owner = xcom, role, str(xcom)
        self._written: list[Location] = []
        self._parts: list[str] = []
        self._part_count = 0

    @cached_property
    def _name(self) -> FileName:
        return FileName.new(self._xcom, settings().deployment)._replace(role=self._role)

    @property
    def has_parts(self) -> bool:
        return self._part_count > 0

    def write(self, value: Any, chosen: Format | None = None, role: str | None = None) -> Reference:
        if isinstance(value, StoredValue):
            return self.copy(value.reference, role)
        entry = chosen or formats.pick(value) or json_document.VALUE
        if not entry.consumes(value):
            return self.create(entry, lambda file: entry.write(value, file, self.attach), role)
        if id(value) in _consumed and (earlier := _consumed[id(value)][1]):
            if earlier.reader == entry.name:
                return self.copy(earlier, role)
            return self.write(iter(FileSource(earlier).value()), chosen, role)
        if id(value) in _consumed or (inspect.isgenerator(value) and value.gi_frame is None):
            raise UnstorableValueError("value is an iterator that is already used up. Push a new one.")
        settings().require_base()
        _consumed[id(value)] = (value, None)
        reference = self.create(entry, lambda file: entry.write(value, file, self.attach), role)
        _consumed[id(value)] = (value, reference)
        return reference

    def attach(self, value: Any) -> tuple[str, dict[str, Any]] | None:
        """Give a nested frame, stream or file a file of its own."""
        if not (isinstance(value, StoredValue) or formats.pick(value)):
            return None
        self._part_count += 1
        part = self.write(value, role=f"part{self._part_count}")
        self._parts.append(part.path)
        details = {name: detail for name, detail in part.details.items() if name != "columns"}
        return part.path, replace(part, details=details).serialize()

    def copy(self, original: Reference, role: str | None = None) -> Reference:
        """Each XCom has its own files, so that deleting one never breaks another."""
        source = FileSource(original)
        if source.detail("parts"):
            return self.write(source.value(), formats.named(original.reader), role)
        name = FileName.of_url(original.path)
        extension = name.extension if name else ".json" + compression.extension_of(original.compression)
        location = self._new_location(extension, role)
        with source.file.open() as old, files.create(location, self._owner) as upload:
            raw.FILE.write(old, cast("BinaryIO", upload), self.attach)
        return self._stamped(original, location, upload.fingerprint, source.details())

    def create(
        self,
        entry: Format,
        write: Callable[[BinaryIO], Written],
        role: str | None = None,
        extension: str = "",
    ) -> Reference:
        packing = settings().compression if entry.compressible else None
        location = self._new_location((extension or entry.extension) + compression.extension_of(packing), role)
        # A value's first parts may be written before its own file is opened.
        first_part = len(self._parts) if role else 0
        with files.create(location, self._owner) as upload:
            file = cast("BinaryIO", upload)
            with compression.wrap(packing, file, "wb") if packing else nullcontext(file) as stream:
                try:
                    written = write(stream)
                except BaseException:
                    upload.discard()
                    raise
        columns = None if written.columns is None else shapes.to_pairs(written.columns)
        described = Reference(
            version=Reference.__version__,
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
        details = {"columns": columns, "notes": written.notes, "parts": self._parts[first_part:] or None}
        return self._stamped(described, location, upload.fingerprint, details)

    def fitted(self, reference: Reference) -> Reference:
        """Return the reference as a row may hold it, moving details to the store where they must not stay."""
        reference = replace(reference, xcom=self._owner)
        texts = {name: json.dumps(detail) for name, detail in reference.details.items()}
        # Keys can be data, and threshold 0 is how a deployment keeps all data out of its database.
        private = ("columns", "notes") if settings().threshold == 0 else ()
        moved = [name for name, text in texts.items() if (name in private and text != "[]") or "\\u0000" in text]
        room = MAX_ROW_BYTES - len(json.dumps(replace(reference, details={}).to_row())) - 2 * len(reference.path) - 300
        for name in sorted(texts.keys() - moved, key=lambda name: len(texts[name])):
            room -= len(texts[name])
            if room < 0:
                moved.append(name)
        if not moved:
            return reference
        name_of_value = FileName.of_url(reference.path)
        assert name_of_value
        location = self._locate(name_of_value._replace(role="meta", extension=".meta"))
        data = json.dumps({name: reference.details[name] for name in moved}).encode()
        size, checksum, _ = files.put(location, self._owner, data)
        return replace(
            reference,
            details={name: detail for name, detail in reference.details.items() if name not in moved},
            sidecar={"holds": sorted(moved), "path": location.url, "size": size, "checksum": checksum},
        )

    def remove_all(self) -> None:
        for location in self._written:
            with suppress(Exception):
                files.delete(location)

    def _new_location(self, extension: str, role: str | None) -> Location:
        return self._locate(self._name._replace(role=role or self._name.role, extension=extension))

    @staticmethod
    def _locate(name: FileName) -> Location:
        base = settings().require_base()
        return Location(f"{base.url}/{name}", base.conn_id)

    def _stamped(
        self,
        described: Reference,
        location: Location,
        fingerprint: files.Fingerprint,
        details: dict[str, Any],
    ) -> Reference:
        self._written.append(location)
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
        )
