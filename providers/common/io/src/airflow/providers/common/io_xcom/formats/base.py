"""A format's codec: a way to write a value to a stream, and to read it back from a source."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, BinaryIO, Protocol

from airflow.providers.common.io_xcom.exact.parts import Attach
from airflow.providers.common.io_xcom.exact.shapes import Shape
from airflow.providers.common.io_xcom.reference import Reference, Table

if TYPE_CHECKING:
    from airflow.sdk import ObjectStoragePath


@dataclass(frozen=True)
class Written:
    """What the writer saw, so that nobody has to read the file to describe it."""

    table: Table = None
    rows: int | None = None
    columns: dict[str, Shape] | None = None
    notes: Any = None
    """JSON that the reader needs for an exact value. It may name keys and types, but no cell values."""
    row_bytes: int | None = None


class Source(Protocol):
    @property
    def reference(self) -> Reference: ...

    @property
    def notes(self) -> Any: ...

    def read(self) -> bytes:
        """Return all bytes, verified and decompressed."""

    def read_into(self, buffer: memoryview) -> None:
        """Fill a buffer of the reference's size with an uncompressed file's bytes, verified."""

    def open(self) -> BinaryIO:
        """Return the same bytes as a stream, which can seek unless the file is compressed."""

    def path(self) -> ObjectStoragePath:
        """Return the file's path, having checked only its size."""

    def detach(self, part: dict[str, Any]) -> Any:
        """Read a nested value that ``attach`` put in a file of its own."""


@dataclass(frozen=True, kw_only=True)
class Codec:
    name: str
    """Recorded in references as ``reader``, so it can never change."""
    file_format: str
    extension: str
    write: Callable[[Any, BinaryIO, Attach], Written]
    read: Callable[[Source], Any]
    accepts: Callable[[Any], bool] = lambda _value: False
    """Whether a pushed value gets this format without asking for it."""
    consumes: Callable[[Any], bool] = lambda _value: False
    """Whether writing uses the value up."""
    compressible: bool = False


def instance_of(module: str, class_name: str) -> Callable[[Any], bool]:
    """Test for a library's class without importing it: if nobody has, no value can be of that class."""
    return lambda value: isinstance(value, getattr(sys.modules.get(module), class_name, ()))


def library(module: str, extra: str) -> Any:
    try:
        return sys.modules.get(module) or import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This XCom's format needs {module.partition('.')[0]}: pip install"
            f" 'airflow-provider-xcom-files[{extra}]'. get_path and the macros work without it."
        ) from error


def arrow_compute() -> Any:
    return library("pyarrow.compute", "pyarrow")


def pandas() -> Any:
    return library("pandas", "pandas")


def numpy_for_pandas() -> Any:
    return library("numpy", "pandas")
