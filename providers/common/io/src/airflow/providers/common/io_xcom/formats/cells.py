"""Python values as a Parquet column, and the plan that gets them back exactly.

A column has one type, so the plan has which keys each dict had, each decimal's scale and each datetime's zone.
A column or nested field that no Parquet type holds becomes exact JSON, a text for each cell.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, compress, repeat
from operator import is_not, itemgetter
from struct import pack
from typing import Any

from airflow.providers.common.io_xcom.errors import UnstorableValueError
from airflow.providers.common.io_xcom.exact import arrays, census, codec, columns, shapes
from airflow.providers.common.io_xcom.exact.arrays import labelled
from airflow.providers.common.io_xcom.exact.classes import short_name
from airflow.providers.common.io_xcom.exact.columns import Column
from airflow.providers.common.io_xcom.exact.refusal import Refusal
from airflow.providers.common.io_xcom.exact.scalars import is_broken_text
from airflow.providers.common.io_xcom.exact.shapes import Shape
from airflow.providers.common.io_xcom.formats import cells_scalars, parquet, parquet_types
from airflow.providers.common.io_xcom.formats.base import arrow_compute, library
from airflow.providers.common.io_xcom.formats.cells_restoring import Plan, restore
from airflow.providers.common.io_xcom.formats.cells_scalars import Converted, ScalarCells, Unfit

_MAX_DEPTH = 32
_FEW_FIELDS = 4
_FIRST_BATCH, _BATCH_BYTES = 1024, 512 * 1024
_SMALL_COLUMN_BYTES = 64 * 2**20
# Nested dicts with more keys than this between them, of which each has few, are mappings and not structs.
_MAX_SPARSE_FIELDS = 200
_ODD_ROWS = "Parquet takes rows that are dicts with text keys; use 'jsonl'."


class Cells(ScalarCells):
    """Converts one column, a batch at a time. Its type widens as it goes, and ``settle`` brings a batch up to date.

    The column with no name is that of whole rows.
    """

    def __init__(self, name: str | None, parents: tuple[Cells, ...] = ()) -> None:
        super().__init__()
        self._name, self._parents = name, parents
        self._children: dict[str, Cells] = {}
        self._literals: Shape = shapes.NULL
        self._first: Any = None
        self._widest = 0

    def convert_all(self, values: Column, types: set[type]) -> Converted:
        """Convert a whole column. Nested values take several passes, so they go in batches that stay in the cache."""
        is_nested = {Cells._dicts, Cells._lists, Cells._arrays} & set(map(_converter_for, types))
        if len(values) <= 2 * _FIRST_BATCH or not is_nested:
            return self.convert(values, types)
        batches, start, size = [], 0, _FIRST_BATCH
        while batch := values[start : start + size]:
            batches.append(self.convert(batch, types if len(types) == 1 else None))
            start += size
            size = max(_FIRST_BATCH, min(size * 8, size * _BATCH_BYTES // (batches[-1][0].get_total_buffer_size() + 1)))
        settled = [self.settle(*batch) for batch in batches]
        plans = [[len(array) - array.null_count, plan] for array, plan in settled]
        whole = parquet.pyarrow().chunked_array([chunk for array, _ in settled for chunk in parquet.chunks_of(array)])
        # Each chunk costs the writer a fixed time for each field, but an array's offsets end at 2 GiB.
        whole = whole.combine_chunks() if whole.get_total_buffer_size() < _SMALL_COLUMN_BYTES else whole
        return whole, ["batches", plans] if any(plan for _, plan in plans) else None

    def convert(self, values: Column, known_types: set[type] | None = None) -> Converted:
        pa, types = parquet.pyarrow(), known_types or columns.types_of(values)
        kinds = types - {type(None)}
        if self._name is None and (odd := types - {dict}):
            raise UnstorableValueError(f"value has a {odd.pop().__name__} among its rows. {_ODD_ROWS}")
        if not kinds:
            return pa.nulls(len(values), self.arrow_type()), None
        converters = set(map(_converter_for, kinds))
        converter = converters.pop() if len(converters) == 1 and self._family != "json" else Cells._json
        takes_nulls = kinds == types or converter in cells_scalars.TAKE_NULLS
        try:
            array, plan = converter(self, values if takes_nulls else columns.without_none(values), kinds)
        except (Unfit, Refusal, pa.ArrowInvalid, OverflowError, UnicodeEncodeError):
            if self._name is None:
                raise UnstorableValueError(f"value has odd keys, or over {shapes.MAX_FIELDS:,}. {_ODD_ROWS}") from None
            self._family, self._children = "json", {}
            array, plan = self._json(columns.without_none(values), kinds)
        if len(array) < len(values):
            array = parquet_types.spread(array, pa.array(list(map(is_not, values, repeat(None))), pa.bool_()))
        return array, plan

    def arrow_type(self) -> Any:
        pa = parquet.pyarrow()
        if self._family is list:
            return pa.list_(self._children[""].arrow_type())
        if self._is_json:
            return pa.json_()
        if self._family is dict or self._name is None:
            return pa.struct([(name, child.arrow_type()) for name, child in self._children.items()])
        return self._scalar_type

    def settle(self, array: Any, plan: Plan) -> Converted:
        """Give an earlier batch the type that the column has now."""
        pa, kind = parquet.pyarrow(), self.arrow_type()
        if array.type == kind:
            return array, plan
        if not (plan and plan[0] == "dicts" and pa.types.is_struct(kind)):
            return self.convert(restore(array, plan))
        _, plans, *layouts = plan
        fields = {field.name: values for field, values in zip(array.type, array.flatten(), strict=True)}
        settled = {
            name: child.settle(fields.get(name, pa.nulls(len(array))), plans.get(name))
            for name, child in self._children.items()
        }
        return _struct(settled, layouts, array.is_null() if array.null_count else None)

    def with_json_marked(self, described: dict[str, Shape]) -> dict[str, Shape]:
        """Say, in the columns of the file, what the JSON texts of this one hold."""
        for path, literals in self._json_fields(() if self._name is None else (self._name,)):
            described = shapes.with_json_text(described, path, literals)
        return described

    @property
    def _is_json(self) -> bool:
        # Parquet has no struct without fields.
        return self._family == "json" or (self._family is dict and not self._children and self._name is not None)

    def _json_fields(self, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Shape]]:
        if self._is_json:
            yield path, self._literals
        for name, child in self._children.items():
            yield from child._json_fields(path if self._family is list else (*path, name))

    def _child(self, key: str) -> Cells:
        if key not in self._children:
            name = key if self._name is None else f"{self._name}.{key}" if key else self._name
            self._children[key] = Cells(name, (*self._parents, self))
        return self._children[key]

    def _open(self, family: type, containers: Column) -> None:
        self._become(family)
        # A container that turns up again inside itself would multiply at each level.
        self._first = containers[0]
        if len(self._parents) >= _MAX_DEPTH or any(parent._first is self._first for parent in self._parents):
            raise Unfit

    def _json(self, values: Column, kinds: set[type]) -> Converted:
        if kinds != {dict} or self._family is not dict or self._children or any(values):
            self._family, self._children = "json", {}
        pa, encoding = parquet.pyarrow(), codec.Encoding()
        try:
            lines = b"".join(encoding.lines(values, lambda _: f"a cell of column {self._name!r}"))
        except UnstorableValueError as error:
            # The remedies for a whole value, such as a file of its own, do not suit a cell.
            cause = str(error).rpartition(". ")[0] or str(error).rstrip(".")
            raise UnstorableValueError(f"{cause}. Convert such cells to plain values, or drop them.") from None
        self._literals = shapes.merge(self._literals, encoding.shape)
        return pa.json_().wrap_array(pa.array(lines.split(b"\n")[:-1], pa.string())), ["json", encoding.notes]

    def _dicts(self, dicts: Column, kinds: set[type]) -> Converted:
        self._open(dict, dicts)
        first = list(dicts[0])
        is_regular = list(dicts[-1]) == first and list(chain.from_iterable(dicts)) == first * len(dicts)
        if not census.have_text_keys(dicts, len(first) * len(dicts) if is_regular else sum(map(len, dicts))):
            raise Unfit
        distinct, places = ([first], None) if is_regular else labelled(list(map(tuple, dicts)))
        layouts = list(map(list, distinct))
        names = dict.fromkeys(columns.items_of([self._children, *layouts]))
        self._widest = max(self._widest, *map(len, layouts))
        limit = shapes.MAX_FIELDS if self._name is None else max(_MAX_SPARSE_FIELDS, 4 * self._widest)
        if len(names) > min(limit, shapes.MAX_FIELDS) or "\0" in (joined := "".join(names)) or is_broken_text(joined):
            raise Unfit
        if not names:
            if self._name is None:
                return parquet.pyarrow().array(dicts, self.arrow_type()), ["dicts", {}, layouts, None]
            return self._json(dicts, kinds)
        fields = _regular_fields(dicts) if is_regular else {}
        converted = {
            name: self._child(name).convert(fields.get(name) or list(map(dict.get, dicts, repeat(name))))
            for name in names
        }
        return _struct(converted, [layouts, places])

    def _lists(self, lists: Column, _kinds: set[type]) -> Converted:
        self._open(list, lists)
        items, plan = self._child("").convert(columns.items_of(lists))
        return _list_of(items, lists), plan and ["lists", plan]

    def _collections(self, values: Column, kinds: set[type]) -> Converted:
        """A tuple whose items differ in kind is a record, which reads better as one text than as a list of them."""
        items = columns.items_of(values)
        converters = set(map(_converter_for, (types := columns.types_of(items)) - {type(None)}))
        if len(kinds) > 1 or len(converters) > 1 or not converters <= set(cells_scalars.CONVERTERS.values()):
            raise Unfit
        self._open(list, values)
        array, plan = self._child("").convert(items, types)
        return _list_of(array, values), ["lists", plan, type(values[0]).__name__]

    def _arrays(self, values: Column, kinds: set[type]) -> Converted:
        self._open(list, values)
        _, layouts, places = arrays.step_for(values)
        if any(shape == () for _, shape, _ in layouts):
            raise Unfit
        if arrays.share_a_flat_dtype(layouts, "biuf") and values[0].dtype.isnative:
            numbers = _numbers_in(values, kinds)
            if self._child("").takes_as_it_is(numbers.values):
                return numbers, ["arrays", None, layouts, places]
        items, plan = self._child("").convert(columns.items_of(arrays.to_lists(values, layouts)))
        return _list_of(items, values), ["arrays", plan, layouts, places]


_CONVERTERS: dict[Any, Any] = {
    **cells_scalars.CONVERTERS,
    **dict.fromkeys(("numpy.ndarray", "numpy.MaskedArray"), Cells._arrays),
    **dict.fromkeys((tuple, set, frozenset), Cells._collections),
    dict: Cells._dicts,
    list: Cells._lists,
}


def _converter_for(cls: type) -> Any:
    return _CONVERTERS.get(cls) or _CONVERTERS.get(short_name(cls), Cells._json)


def _numbers_in(values: Column, kinds: set[type]) -> Any:
    """Return flat arrays of one numeric dtype as Arrow's lists, with a null for each masked item."""
    pa, numpy = parquet.pyarrow(), library("numpy", "numpy")
    lists = parquet.in_one_piece(pa.array(values, pa.list_(pa.from_numpy_dtype(values[0].dtype))))
    if kinds == {numpy.ndarray}:
        return lists
    has_mask, mask = [type(array) is not numpy.ndarray for array in values], numpy.zeros(len(lists.values), bool)
    masks = list(map(numpy.ma.getmaskarray, compress(values, has_mask)))
    mask[numpy.repeat(has_mask, lists.value_lengths())] = numpy.concatenate(masks)
    return pa.ListArray.from_arrays(lists.offsets, pa.array(lists.values.to_numpy(zero_copy_only=False), mask=mask))


def _regular_fields(dicts: Column) -> dict[str, Column]:
    """Return the columns of dicts that have the same keys in the same order. Wide ones are best visited once."""
    if len(dicts[0]) <= _FEW_FIELDS:
        return {name: list(map(itemgetter(name), dicts)) for name in dicts[0]}
    cells = columns.values_of(dicts)
    return {name: cells[position :: len(dicts[0])] for position, name in enumerate(dicts[0])}


def _struct(fields: dict[str, Converted], layouts: list[Any], mask: Any = None) -> Converted:
    children = [parquet.in_one_piece(array) for array, _ in fields.values()]
    array = parquet.pyarrow().StructArray.from_arrays(children, names=list(fields), mask=mask)
    return array, ["dicts", {name: plan for name, (_, plan) in fields.items() if plan}, *layouts]


def _list_of(items: Any, lists: Column) -> Any:
    pa = parquet.pyarrow()
    # This takes a third of the time of ``pa.array``.
    lengths = pa.py_buffer(pack(f"{len(lists) + 1}i", 0, *map(len, lists)))
    add_up = arrow_compute().cumulative_sum_checked
    offsets = add_up(pa.Array.from_buffers(pa.int32(), len(lists) + 1, [None, lengths]))
    return pa.ListArray.from_arrays(offsets, parquet.in_one_piece(items))
