"""NumPy arrays as .npy, or as JSON if they hold Python objects. Nothing is pickled."""

from __future__ import annotations

import ast
from typing import Any, BinaryIO, cast

from airflow.providers.common.io_xcom.errors import UnstorableValueError, XComFileError
from airflow.providers.common.io_xcom.exact.parts import Attach
from airflow.providers.common.io_xcom.formats import json_document
from airflow.providers.common.io_xcom.formats.base import Codec, Source, Written, instance_of, library

_is_array = instance_of("numpy", "ndarray")


def _require_plain(array: Any) -> None:
    numpy = library("numpy", "numpy")
    if type(array) not in (numpy.ndarray, numpy.memmap):
        raise UnstorableValueError(
            f"value is a NumPy {type(array).__name__}, of which we would keep only the items. Push plain arrays."
        )


def _write_objects(array: Any, file: BinaryIO, attach: Attach) -> Written:
    """Only pickle could put these in .npy, so they are JSON, in nested lists."""
    _require_plain(array)
    return json_document.VALUE.write(array, file, lambda value: None if _is_array(value) else attach(value))


def _write(array: Any, file: BinaryIO, _attach: Attach) -> Written:
    _require_plain(array)
    numpy = library("numpy", "numpy")
    array = numpy.asarray(array)
    if array.flags.c_contiguous and array.size and array.dtype.kind in "biufc":
        # NumPy would copy the items on their way to a stream.
        numpy.lib.format.write_array_header_1_0(file, numpy.lib.format.header_data_from_array_1_0(array))
        file.write(array.reshape(-1).view("u1").data)
    else:
        numpy.lib.format.write_array(file, array, allow_pickle=False)
    return Written(rows=len(array) if array.ndim else None)


class _Cursor:
    """Reads the start of an array's bytes. ``BytesIO`` would copy them all."""

    def __init__(self, content: Any) -> None:
        self._content, self.position = content, 0

    def read(self, count: int) -> bytes:
        self.position += count
        return bytes(self._content[self.position - count : self.position])


def read_header(file: BinaryIO, max_bytes: int) -> tuple[Any, tuple[int, ...], bool]:
    """Return the dtype, the shape, and whether the order is Fortran's.

    NumPy has no public reader for version 3 headers, which hold field names outside Latin-1.
    """
    numpy = library("numpy", "numpy")
    version, _ = numpy.lib.format.read_magic(file)
    length = int.from_bytes(file.read(2 if version == 1 else 4), "little")
    if length > max_bytes:
        raise ValueError(f"its header has {length:,} bytes")
    header = ast.literal_eval(file.read(length).decode("utf-8" if version >= 3 else "latin-1"))
    return numpy.lib.format.descr_to_dtype(header["descr"]), header["shape"], header["fortran_order"]


def _read(source: Source) -> Any:
    """Read into the memory that the array keeps, where NumPy would copy a stream's bytes twice."""
    numpy = library("numpy", "numpy")
    content = numpy.empty(source.reference.size, "u1")
    source.read_into(content.data)
    header = _Cursor(content)
    dtype, shape, is_fortran = read_header(cast("BinaryIO", header), len(content))
    if dtype.hasobject:
        raise XComFileError(f"{source.reference.xcom} holds pickled objects, which are never loaded.")
    return numpy.ndarray(shape, dtype, content, header.position, order="F" if is_fortran else "C")


ARRAY = Codec(
    name="numpy",
    file_format="npy",
    extension=".npy",
    write=_write,
    read=_read,
    accepts=_is_array,
)
OBJECTS = Codec(
    name="numpy objects",
    file_format="json",
    extension=".json",
    write=_write_objects,
    read=json_document.VALUE.read,
    accepts=lambda value: _is_array(value) and value.dtype.hasobject,
    compressible=True,
)
FORMATS = (OBJECTS, ARRAY)
