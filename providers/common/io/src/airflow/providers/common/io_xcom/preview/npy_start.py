"""The first rows of a NumPy array."""

from __future__ import annotations

import math
from typing import BinaryIO

from airflow.providers.common.io_xcom.formats.base import library
from airflow.providers.common.io_xcom.formats.numpy_array import read_header
from airflow.providers.common.io_xcom.preview.bounded import REQUEST_BYTES, OverBudgetError
from airflow.providers.common.io_xcom.preview.cells import MAX_COLUMNS, TOO_LONG, Asked, Preview, extent_of, table


def first_rows(file: BinaryIO, asked: Asked) -> Preview:
    """Show the first axis as rows, and the other axes and any fields as columns."""
    numpy = library("numpy", "numpy")
    dtype, shape, is_fortran = read_header(file, REQUEST_BYTES)
    shape = shape or (1,)
    if dtype.hasobject:
        return Preview(note="The array holds pickled objects, which are never loaded.")
    if dtype.itemsize > REQUEST_BYTES:
        return Preview(note="The array's items are too long to show.")
    fields, width = dtype.names or ("",), math.prod(shape[1:])
    places = [numpy.unravel_index(n, shape[1:]) for n in range(min(width, max(1, MAX_COLUMNS // len(fields))))]
    height, data_start = min(asked.limit, shape[0]), file.tell()
    indexes = [(row, *place) for row in range(height) for place in places]
    positions = [int(numpy.ravel_multi_index(index, shape, order="F" if is_fortran else "C")) for index in indexes]
    items, note = {}, None
    try:
        for position in sorted(positions):
            file.seek(data_start + position * dtype.itemsize)
            item = numpy.ndarray((), dtype, file.read(dtype.itemsize))[()]
            items[position] = [str(item[name] if name else item) for name in fields[:MAX_COLUMNS]]
    except OverBudgetError:
        note = TOO_LONG
    by_row = (positions[row * len(places) : (row + 1) * len(places)] for row in range(height))
    rows = [[cell for position in row for cell in items[position]] for row in by_row if items.keys() >= set(row)]
    labels = [",".join(map(str, place)) for place in places]
    names = [f"{label} {name}".strip() or "value" for label in labels for name in fields[:MAX_COLUMNS]]
    return table(names, rows, extent_of(len(rows), shape[0]), width * len(fields), note)
