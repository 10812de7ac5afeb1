"""Everything that starts from a reference and touches the store: reading, and deleting."""

from __future__ import annotations

import io
import json
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, BinaryIO

from airflow.providers.common.io_xcom import formats
from airflow.providers.common.io_xcom.errors import XComFileError
from airflow.providers.common.io_xcom.exact import shapes
from airflow.providers.common.io_xcom.exact.shapes import Shape
from airflow.providers.common.io_xcom.reference import Reference
from airflow.providers.common.io_xcom.settings import Location
from airflow.providers.common.io_xcom.storage import compression, files
from airflow.providers.common.io_xcom.storage.connections import locate, object_storage_path
from airflow.providers.common.io_xcom.storage.files import Fingerprint, StoredFile
from airflow.providers.common.io_xcom.storage.names import FileName
from airflow.providers.common.io_xcom.values import folders
from airflow.providers.common.io_xcom.values.parts import parts_of

if TYPE_CHECKING:
    from airflow.sdk import ObjectStoragePath


class FileSource:
    """A stored value. Nothing is requested from the store until a method needs it."""

    def __init__(self, reference: Reference) -> None:
        self.reference = reference
        self._location = locate(reference)

    def value(self) -> Any:
        read = formats.named(self.reference.reader).read
        # A lazy value may be read on an event loop, from where Airflow cannot always be asked for the connection.
        self.file.connect()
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

    def files(self) -> dict[str, StoredFile]:
        """Return a folder's files by their relative names. Any other value has one, with no name."""
        if (listed := self.detail("files")) is None:
            return {"": self.file}
        if any({"", ".", ".."} & set(name.split("/")) for name, *_ in listed):
            raise self.file.damaged("its list of files has a name that leaves the folder")
        owner = self.reference.xcom
        return {name: StoredFile(self._location.child(name), owner, Fingerprint(*rest)) for name, *rest in listed}

    def path(self) -> ObjectStoragePath:
        if (listed := self.detail("files")) is None:
            self.file.check_size()
        elif changed := folders.first_difference(self._location, {name: size for name, size, *_ in listed}):
            raise self.file.damaged(changed)
        return object_storage_path(self._location)

    def detach(self, part: dict[str, Any]) -> Any:
        return self.part(Reference(**part)).value()

    def part(self, claimed: Reference) -> FileSource:
        beside = self._beside(claimed.path)
        return type(self)(replace(claimed, path=beside.url, conn_id=beside.conn_id))

    def delete(self) -> None:
        if self.reference.shared:
            return
        nested = [self.part(part) for part in parts_of(self.details())] if self.detail("parts") else []
        own = (source for source in (self, *nested) if source.reference.token == self.reference.token)
        owned = [source for source in own if FileName.of_url(source.reference.path)]
        doomed = [file.location for source in owned for file in source.files().values()]
        if owned and self.reference.sidecar:
            doomed.append(self._beside(self.reference.sidecar["path"]))
        for location in doomed:
            files.delete(location)

    def _beside(self, url: str) -> Location:
        """An XCom's files are all in one folder, so a row cannot lead anywhere else."""
        return self._location._replace(url=f"{self._location.url.rpartition('/')[0]}/{url.rpartition('/')[2]}")

    @cached_property
    def _sidecar(self) -> dict[str, Any]:
        if not (sidecar := self.reference.sidecar):
            return {}
        fingerprint = Fingerprint(sidecar["size"], sidecar["checksum"])
        file = StoredFile(self._beside(sidecar["path"]), self.reference.xcom, fingerprint)
        found: dict[str, Any] = json.loads(file.read())
        return found
