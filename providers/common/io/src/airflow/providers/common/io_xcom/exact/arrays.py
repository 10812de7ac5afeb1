"""NumPy arrays that get no file of their own, such as a frame's cells, as nested lists, and back."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import Any

from airflow.providers.common.io_xcom.exact.columns import Column, items_of, without_none
from airflow.providers.common.io_xcom.exact.refusal import Refusal

# The types of cell that ``lower`` takes, by class path.
CLASSES = ("numpy.ndarray", "numpy.ma.MaskedArray", "numpy.ma.core.MaskedArray")


def labelled(labels: list[Any]) -> tuple[list[Any], list[int] | None]:
    """Return the distinct labels and, if there are several, each value's place among them."""
    if labels[0] == labels[-1] and labels.count(labels[0]) == len(labels):
        return labels[:1], None
    distinct: defaultdict[Any, int] = defaultdict(count().__next__)
    places = list(map(distinct.__getitem__, labels))
    return list(distinct), places


def lower(arrays: Column) -> tuple[Column, list[Any]]:
    """Return each array's items, and the step that rebuilds the arrays."""
    step = step_for(arrays)
    return list(to_lists(arrays, step[1])), step


def to_lists(arrays: Column, kinds: list[list[Any]]) -> Iterator[Any]:
    """A masked item is None."""
    is_plain = not any(is_masked or "[ns]" in description for description, _, is_masked in kinds)
    return map(type(arrays[0]).tolist if is_plain else _items, arrays)


def share_a_flat_dtype(kinds: list[list[Any]], letters: str) -> bool:
    """Tell whether the arrays have one dimension and one dtype, whose ``kind`` is among the letters."""
    description = kinds[0][0]
    return all(kind[:2] == [description, None] for kind in kinds) and description[1:2] in tuple(letters)


def step_for(arrays: Column) -> list[Any]:
    """A kind of array is its dtype, its shape unless it is flat, and whether it has a mask."""
    first = arrays[0].dtype
    if [a.dtype for a in arrays].count(first) == [a.ndim for a in arrays].count(1) == len(arrays):
        classes, places = labelled(list(map(type, arrays)))
        kinds = [(first, None, hasattr(cls, "mask")) for cls in classes]
    else:
        kinds, places = labelled([(a.dtype, None if a.ndim == 1 else a.shape, hasattr(a, "mask")) for a in arrays])
    for place, (dtype, _, _) in enumerate(kinds):
        if dtype.char in "gG" or hasattr(dtype, "na_object"):
            culprit = arrays[places.index(place) if places else 0]
            raise Refusal(culprit, f"is a NumPy array of {dtype}, which JSON cannot hold. Use astype first.")
    return ["arrays", [[_description(dtype), *rest] for dtype, *rest in kinds], places]


def _description(dtype: Any) -> str:
    return "T" if dtype.kind == "T" else repr(dtype.descr) if dtype.names else dtype.str


def _items(array: Any) -> Any:
    if array.dtype.kind in "mM" and array.dtype.str.endswith("[ns]") and array.ndim == 1:
        # ``tolist`` gives bare counts for this unit, and SQL would take them for numbers.
        coarse = array.astype(array.dtype.str.replace("ns", "us"))
        return coarse.tolist() if coarse.astype(array.dtype).tobytes() == array.tobytes() else list(array)
    return array.tolist()


def restore(lists: Column, kinds: list[list[Any]], places: list[int] | None) -> Column:
    import numpy

    builders = []
    for description, shape, is_masked in kinds:
        dtype = numpy.lib.format.descr_to_dtype(ast.literal_eval(description) if description[0] == "[" else description)
        builders.append(partial(_build, numpy, dtype, shape, is_masked))
    if places is None:
        return list(map(builders[0], lists))
    return [builders[place](items) for place, items in zip(places, lists, strict=True)]


def _build(numpy: Any, dtype: Any, shape: list[int] | None, is_masked: bool, items: Any) -> Any:
    if shape is not None:
        items = [items]
        for _ in shape:
            items = items_of(items)
    if is_masked:
        mask, array = [item is None for item in items], numpy.zeros(len(items), dtype)
        array[numpy.logical_not(mask)] = _build(numpy, dtype, None, False, without_none(items))
        array = numpy.ma.MaskedArray(array, mask)
    else:
        # ``numpy.array`` would make lists of one length a dimension.
        array = numpy.fromiter(items, object, len(items)) if dtype.kind == "O" else numpy.array(items, dtype)
    return array if shape is None else array.reshape(shape)
