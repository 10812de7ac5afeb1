"""What an XCom row holds in place of a value that is in a file.

Rows name ``Reference`` by its class path, so it can never move.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple

from airflow.providers.common.io_xcom.errors import XComFileError

CLASS_PATH = "airflow.providers.common.io_xcom.reference.Reference"
FORMAT_VERSION = 2
MAX_ROW_BYTES = 16_000
OUR_BACKEND = "airflow.providers.common.io_xcom.backend.XComObjectStorageBackend"
USE_OUR_BACKEND = f"Set [core] xcom_backend = {OUR_BACKEND} on every worker."
_NAME = re.compile(r"^.*(?P<token>\.xf-\w+-[0-9a-f]{24})-[^./]*(?P<extension>[^/]*)\Z")

# Whether the value is a list of records, one record, or no table at all.
Table = Literal["rows", "row"] | None


class XComId(NamedTuple):
    dag_id: str
    run_id: str
    task_id: str
    key: str
    map_index: int = -1

    def __str__(self) -> str:
        index = f"[{self.map_index}]" if self.map_index >= 0 else ""
        task = f"{self.task_id!r}{index}"
        return f"XCom {self.key!r} of task {task} in run {self.run_id!r} of Dag {self.dag_id!r}"


@dataclass(frozen=True, kw_only=True)
class Reference:
    """Where one file is and what is in it. It holds no cell values and no credentials."""

    __version__: ClassVar[int] = FORMAT_VERSION

    version: int = 1
    """The format version of the release that wrote the file. Rows of version 1 lack this field."""
    path: str
    """The URL, without a connection. Airflow's XCom tab shows a field of this name."""
    conn_id: str | None
    xcom: str
    """The XCom in words, for error messages: Airflow does not say which one it is loading."""
    format: str
    """What engines see: json, jsonl, parquet, npy, bytes, file, folder or custom."""
    reader: str
    """The entry of the format table that turns the file back into a value."""
    compression: str | None = None
    size: int | None = None
    """Bytes in the store. Like ``checksum``, it is unknown for a file of the stock backend."""
    checksum: int | None = None
    """CRC-32 of those bytes."""
    table: Table = None
    rows: int | None = None
    row_bytes: int | None = None
    """No JSON row is longer than this before compression. DuckDB needs to know of very long ones."""
    details: dict[str, Any] = field(default_factory=dict)
    """Facts of unbounded size: ``columns``, ``notes``, ``blocks``, ``parts`` and a folder's ``files``."""
    sidecar: dict[str, Any] | None = None
    """For details kept in the store: their names under ``holds``, and that file's path, size and checksum."""

    shared: bool = False
    """Whether another row needs these files too, so that only ``clean`` may delete them."""
    borrowed: list[str] = field(default_factory=list)
    """The tokens of parts that are another row's shared files. ``clean`` keeps what any row's own text mentions."""

    @property
    def token(self) -> str:
        """Return the piece of the file's name that all files of its XCom have, or nothing for the stock backend's."""
        return match["token"] if (match := _NAME.search(self.path)) else ""

    @property
    def extension(self) -> str:
        """Return the end of the file's name that tells its format. The stock backend's names may lack it."""
        if self.reader == "stock":
            return ".json" + ("." + self.path.rpartition(".")[2] if self.compression else "")
        return match["extension"] if (match := _NAME.search(self.path)) else ""

    def serialize(self) -> dict[str, Any]:
        return dict(vars(self))

    @staticmethod
    def deserialize(data: dict[str, Any], version: int) -> Reference:
        # Our backend reads rows itself, so only another backend gets here, and would hand this to the task.
        raise XComFileError(
            f"{data.get('xcom')} is in the file {data.get('path')}, which this process's XCom backend cannot"
            f" read. {USE_OUR_BACKEND}"
        )

    def to_row(self) -> dict[str, Any]:
        return tagged(CLASS_PATH, self.serialize())

    @classmethod
    def from_row(cls, row: object) -> Reference | None:
        data = row_data(row, CLASS_PATH)
        return None if data is None else cls(**data)


def tagged(class_path: str, data: dict[str, Any], version: int = FORMAT_VERSION) -> dict[str, Any]:
    """Return the row of an instance, in Airflow's tagged form."""
    return {"__classname__": class_path, "__version__": version, "__data__": data}


def row_data(row: object, class_path: str) -> dict[str, Any] | None:
    """Return the fields of a row that holds an instance of the named class."""
    if not isinstance(row, dict) or row.get("__classname__") != class_path:
        return None
    if row["__version__"] > FORMAT_VERSION:
        raise XComFileError(
            f"This XCom has format version {row['__version__']}, and this release reads up to"
            f" {FORMAT_VERSION}. Upgrade airflow-provider-xcom-files."
        )
    data: dict[str, Any] = row["__data__"]
    return data
