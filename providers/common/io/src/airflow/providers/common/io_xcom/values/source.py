"""Everything that starts from a reference and touches the store: reading, and deleting."""

from __future__ import annotations

import io
import json
from functools import cached_property
from typing import TYPE_CHECKING, Any, BinaryIO

from airflow.providers.common.io_xcom import formats
from airflow.providers.common.io_xcom.errors import XComFileError
from airflow.providers.common.io_xcom.exact import shapes
from airflow.providers.common.io_xcom.exact.shapes import Shape
from airflow.providers.common.io_xcom.reference import Reference
from airflow.providers.common.io_xcom.storage import compression, files
from airflow.providers.common.io_xcom.storage.connections import locate, object_storage_path
from airflow.providers.common.io_xcom.storage.files import Fingerprint, StoredFile
from airflow.providers.common.io_xcom.storage.names import FileName

if TYPE_CHECKING:
    from airflow.sdk import ObjectStoragePath


class FileSource:
    """A stored value. Nothing is requested from the store until a method needs it."""

    def __init__(self, reference: Reference) -> None:
        self.reference = reference
        self._location = locate(reference)

    def value(self) -> Any:
        read = formats.named(self.reference.reader).read
        if self.reference.checksum is not None:
            return read(self)
        try:
            return read(self)
        except (ImportError, TypeError, XComFileError):
            raise
        except Exception as error:
            # With no checksum, damage shows only as an error from the decompressor or the parser.
            raise self.file.damaged(files.describe(error)) from error

    @cached_property
    def file(self) -> StoredFile:
        size, checksum = self.reference.size, self.reference.checksum
        known = None if size is None or checksum is None else Fingerprint(size, checksum, self.detail("blocks") or ())
        return StoredFile(self._location, self.reference.xcom, known)

    @property
    def notes(self) -> Any:
        return self.detail("notes")

    @property
    def columns(self) -> dict[str, Shape] | None:
        pairs = self.detail("columns")
        return None if pairs is None else shapes.from_pairs(pairs)

    def detail(self, name: str) -> Any:
        in_sidecar = self.reference.sidecar and name in self.reference.sidecar["holds"]
        return self._sidecar[name] if in_sidecar else self.reference.details.get(name)

    def details(self) -> dict[str, Any]:
        return self.reference.details | self._sidecar

    def read(self) -> bytes:
        data = self.file.read()
        if not self.reference.compression:
            return data
        with compression.wrap(self.reference.compression, io.BytesIO(data), "rb") as stream:
            return stream.read()

    def read_into(self, buffer: memoryview) -> None:
        self.file.read_into(buffer)

    def open(self) -> BinaryIO:
        if not self.reference.compression:
            return self.file.open()
        stream: Any = compression.wrap(self.reference.compression, self.file.open(), "rb")
        # Not every decompressor can read a line.
        return io.BufferedReader(stream)

    def path(self) -> ObjectStoragePath:
        self.file.check_size()
        return object_storage_path(self._location)

    def detach(self, part: dict[str, Any]) -> Any:
        return FileSource(Reference(**part)).value()

    def delete(self) -> None:
        sidecar = [self.reference.sidecar["path"]] if self.reference.sidecar else []
        for url in (self.reference.path, *(self.detail("parts") or ()), *sidecar):
            if FileName.of_url(url):
                files.delete(self._location._replace(url=url))

    @cached_property
    def _sidecar(self) -> dict[str, Any]:
        if not (sidecar := self.reference.sidecar):
            return {}
        fingerprint = Fingerprint(sidecar["size"], sidecar["checksum"])
        file = StoredFile(self._location._replace(url=sidecar["path"]), self.reference.xcom, fingerprint)
        found: dict[str, Any] = json.loads(file.read())
        return found
