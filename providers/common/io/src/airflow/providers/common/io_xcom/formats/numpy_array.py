"""NumPy arrays as .npy, never pickled."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any, BinaryIO

from airflow.providers.common.io_xcom.errors import UnstorableValueError
from airflow.providers.common.io_xcom.exact.lowering import Attach
from airflow.providers.common.io_xcom.formats.base import Format, Source, Written, instance_of, library


def _write(array: Any, file: BinaryIO, _attach: Attach) -> Written:
    numpy = library("numpy", "numpy")
    if type(array) not in (numpy.ndarray, numpy.memmap):
        raise UnstorableValueError(
            f"value is a NumPy {type(array).__name__}, of which .npy keeps only the items. Push plain arrays."
        )
    if array.dtype.hasobject:
        raise UnstorableValueError(
            f"value is a NumPy array of dtype {array.dtype}, which only pickle can store."
            " Give it a fixed-size dtype, or push its tolist()."
        )
    array = numpy.asarray(array)
    if array.flags.c_contiguous and array.size and array.dtype.kind in "biufc":
        # NumPy would copy the items on their way to a stream.
        numpy.lib.format.write_array_header_1_0(file, numpy.lib.format.header_data_from_array_1_0(array))
        file.write(array.reshape(-1).view("u1").data)
    else:
        numpy.lib.format.write_array(file, array, allow_pickle=False)
    return Written(rows=len(array) if array.ndim else None)


def _read(source: Source) -> Any:
    numpy = library("numpy", "numpy")
    with source.open() as file:
        # Given a buffered file, NumPy would ask for its descriptor.
        return numpy.lib.format.read_array(SimpleNamespace(read=file.read), allow_pickle=False)


ARRAY = Format(
    name="numpy",
    file_format="npy",
    extension=".npy",
    write=_write,
    read=_read,
    accepts=instance_of("numpy", "ndarray"),
)
