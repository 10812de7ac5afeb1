"""Python values as a Parquet column, and the plan that gets them back exactly.

A column has one type, so the plan has which keys each dict had, each decimal's scale and each datetime's zone.
A column or nested field that no Parquet type holds becomes exact JSON, a text for each cell.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from datetime import date, datetime, time, timedelta
from decimal import Context, Decimal
from itertools import accumulate, chain, repeat
from operator import attrgetter, countOf, is_not, itemgetter
from typing import Any
from uuid import UUID

from airflow.providers.common.io_xcom.errors import UnstorableValueError
from airflow.providers.common.io_xcom.exact import arrays, census, codec, columns, shapes, zones
from airflow.providers.common.io_xcom.exact.arrays import labelled
from airflow.providers.common.io_xcom.exact.classes import short_name
from airflow.providers.common.io_xcom.exact.columns import Column
from airflow.providers.common.io_xcom.exact.refusal import Refusal
from airflow.providers.common.io_xcom.exact.scalars import is_broken_text
from airflow.providers.common.io_xcom.exact.shapes import Shape
from airflow.providers.common.io_xcom.formats import parquet, parquet_types
from airflow.providers.common.io_xcom.formats.base import library
from airflow.providers.common.io_xcom.formats.cells_restoring import Plan, restore

# An Arrow array, and the plan that ``restore`` needs for it.
Converted = tuple[Any, Plan]

_MAX_DEPTH = 32
_FEW_FIELDS = 4
# Nested dicts with more keys than this between them, of which each has few, are mappings and not structs.
_MAX_SPARSE_FIELDS = 200
_ODD_ROWS = "Parquet takes rows that are dicts with text keys; use 'jsonl'."


class _Unfit(Exception):
    """No Parquet type holds these values together with the earlier ones."""


class Cells:
    """Converts one column, a batch at a time. Its type widens as it goes, and ``settle`` brings a batch up to date.

    The column with no name is that of whole rows. With ``is_whole``, there will be only one batch.
    """

    def __init__(self, name: str | None, *, is_whole: bool = False, parents: tuple[Cells, ...] = ()) -> None:
        self._name, self._is_whole, self._parents = name, is_whole, parents
        self._family: Any = None
        self._scalar_type = parquet.pyarrow().null()
        self._children: dict[str, Cells] = {}
        self._literals: Shape = shapes.NULL
        self._first: Any = None
        self._whole_digits = self._scale = self._lowest = self._highest = self._widest = 0

    def convert(self, values: Column, known_types: set[type] | None = None) -> Converted:
        pa, types = parquet.pyarrow(), known_types or columns.types_of(values)
        kinds = types - {type(None)}
        if self._name is None and (odd := types - {dict}):
            raise UnstorableValueError(f"value has a {odd.pop().__name__} among its rows. {_ODD_ROWS}")
        if not kinds:
            return pa.nulls(len(values), self.arrow_type()), None
        converters = {_CONVERTERS.get(cls) or _CONVERTERS.get(short_name(cls), Cells._json) for cls in kinds}
        converter = converters.pop() if len(converters) == 1 and self._family != "json" else Cells._json
        takes_nulls = kinds == types or converter in (Cells._plain, Cells._numbers)
        try:
            array, plan = converter(self, values if takes_nulls else columns.without_none(values), kinds)
        except (_Unfit, Refusal, pa.ArrowInvalid, OverflowError, UnicodeEncodeError):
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

    def _become(self, family: Any, scalar_type: Any = None) -> None:
        if self._family is not None and self._family != family:
            raise _Unfit
        self._family, self._scalar_type = family, scalar_type

    def _as_type(self, values: Column, kind: Any) -> Any:
        self._become(str(kind), kind)
        return parquet.pyarrow().array(values, kind)

    def _child(self, key: str) -> Cells:
        if key not in self._children:
            name = key if self._name is None else f"{self._name}.{key}" if key else self._name
            self._children[key] = Cells(name, is_whole=self._is_whole, parents=(*self._parents, self))
        return self._children[key]

    def _open(self, family: type, containers: Column) -> None:
        self._become(family)
        # A container that turns up again inside itself would multiply at each level.
        self._first = containers[0]
        if len(self._parents) >= _MAX_DEPTH or any(parent._first is self._first for parent in self._parents):
            raise _Unfit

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
        keys, first = list(chain.from_iterable(dicts)), list(dicts[0])
        if not census.have_text_keys(dicts, len(keys)):
            raise _Unfit
        is_regular = keys == first * len(dicts)
        layouts, places = ([tuple(first)], None) if is_regular else labelled(list(map(tuple, dicts)))
        names = dict.fromkeys(columns.items_of([self._children, *layouts]))
        self._widest = max(self._widest, *map(len, layouts))
        limit = shapes.MAX_FIELDS if self._name is None else max(_MAX_SPARSE_FIELDS, 4 * self._widest)
        if len(names) > min(limit, shapes.MAX_FIELDS) or "\0" in (joined := "".join(names)) or is_broken_text(joined):
            raise _Unfit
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

    def _arrays(self, values: Column, kinds: set[type]) -> Converted:
        numpy, layouts = library("numpy", "numpy"), set(map(attrgetter("dtype", "ndim"), values))
        if any(dimensions == 0 for _, dimensions in layouts):
            raise _Unfit
        if kinds != {numpy.ndarray} or layouts != {(values[0].dtype, 1)}:
            lists, (_, *step) = arrays.lower(values)
            array, plan = self._lists(lists, kinds)
            return array, ["arrays", plan and plan[1], *step]
        self._open(list, values)
        flat, (_, *step) = numpy.concatenate(values), arrays.step_for(values[:1])
        if self._is_whole and flat.dtype.kind in "biuf":
            items, plan = parquet.pyarrow().array(flat), None
        else:
            items, plan = self._child("").convert(arrays.lower([flat])[0][0])
        return _list_of(items, values), ["arrays", plan, *step]

    def _memoryviews(self, values: Column, _kinds: set[type]) -> Converted:
        """Convert what database drivers give for binary columns."""
        (layout, *others) = set(map(attrgetter("format", "ndim"), values))
        if others or layout not in (("B", 1), ("c", 1)):
            raise _Unfit
        return self._as_type(list(map(bytes, values)), parquet.pyarrow().binary()), ["memoryviews", layout[0]]

    def _pendulum_dates(self, values: Column, _kinds: set[type]) -> Converted:
        return self._as_type(values, parquet.pyarrow().date32()), ["pendulum dates"]

    def _pendulum_datetimes(self, values: Column, kinds: set[type]) -> Converted:
        array, plan = self._datetimes(values, kinds)
        return array, ["pendulum datetimes", plan]

    def _plain(self, values: Column, kinds: set[type]) -> Converted:
        if len(kinds) > 1:
            raise _Unfit
        pa, (cls,) = parquet.pyarrow(), kinds
        kind = pa.uuid() if cls is UUID else pa.type_for_alias(_PLAIN_TYPES[cls])
        if cls is UUID:
            self._become(UUID, kind)
            return kind.wrap_array(pa.array([value and value.bytes for value in values], kind.storage_type)), None
        return self._as_type(values, kind), ["bytearrays"] if cls is bytearray else None

    def _numbers(self, values: Column, kinds: set[type]) -> Converted:
        pa, compute = parquet.pyarrow(), library("pyarrow.compute", "pyarrow")
        if float not in kinds and self._scalar_type != pa.float64():
            return self._integers(values), None
        if max(self._highest, -self._lowest) > 2**53:
            raise _Unfit
        self._become(int, pa.float64())
        # Arrow refuses an integer that a double would round.
        array = pa.array(values, pa.float64())
        if int not in kinds:
            return array, None
        types = list(map(type, columns.without_none(values) if array.null_count else values))
        if compute.sum(compute.equal(compute.floor(array), array)).as_py() == countOf(types, int):
            return array, ["integers", None]
        return array, ["integers", columns.marks_for(types, (float, int))]

    def _integers(self, values: Column) -> Any:
        pa = parquet.pyarrow()
        try:
            array = pa.array(values, pa.int64())
        except (OverflowError, pa.ArrowInvalid):
            array = pa.array(values, pa.uint64())
        lowest, highest = library("pyarrow.compute", "pyarrow").min_max(array).as_py().values()
        self._lowest, self._highest = min(self._lowest, lowest), max(self._highest, highest)
        if self._lowest < 0 and self._highest >= 2**63:
            raise _Unfit
        self._become(int, pa.int64() if self._highest < 2**63 else pa.uint64())
        return array if array.type == self._scalar_type else array.cast(self._scalar_type)

    def _decimals(self, values: Column, _kinds: set[type]) -> Converted:
        if not all(map(Decimal.is_finite, values)):
            raise _Unfit
        # A product with zero keeps only the exponent, and takes a third of the time of ``as_tuple``.
        exponents = list(map(Decimal.adjusted, map(Context(traps=[]).multiply, values, repeat(Decimal(0)))))
        self._scale = max(self._scale, -min(exponents))
        self._whole_digits = max(self._whole_digits, max(map(Decimal.adjusted, values)) + 1)
        if (digits := self._whole_digits + self._scale) > shapes.MAX_DECIMAL_DIGITS:
            raise _Unfit
        pa = parquet.pyarrow()
        precision = shapes.WORD_DIGITS if digits <= shapes.WORD_DIGITS else shapes.MAX_DECIMAL_DIGITS
        self._become(Decimal, pa.decimal128(precision, self._scale))
        negative_zeros = [] if all(values) else [n for n, v in enumerate(values) if not v and v.is_signed()]
        array = pa.array(list(map(str, values)), pa.string()).cast(self._scalar_type)
        return array, ["decimals", negative_zeros, *labelled(exponents)]

    def _datetimes(self, values: Column, _kinds: set[type]) -> Converted:
        labels = zones.labels(values)
        if len(naive := {zone == zones.NAIVE for zone, _ in labels}) > 1:
            raise _Unfit
        array = self._as_type(values, parquet.pyarrow().timestamp("us", None if naive.pop() else "UTC"))
        offsets = map(datetime.utcoffset, values)
        clocks, places = labelled(list(zip(offsets, labels * (len(values) // len(labels)), strict=True)))
        return array, ["datetimes", [_clock(*clock) for clock in clocks], places]

    def _timestamps(self, values: Column, _kinds: set[type]) -> Converted:
        """Convert pandas' own datetimes, if they could be one pandas column."""
        (label, *others), units = zones.labels(values), set(map(attrgetter("unit"), values))
        if others or label[1] or len(units) > 1:
            raise _Unfit
        try:
            moments = library("pandas", "pandas").DatetimeIndex(values).as_unit(units.pop())
        except ValueError:
            raise _Unfit from None
        kind = parquet.pyarrow().timestamp(moments.unit, moments.tz and "UTC")
        return self._as_type(moments.asi8, kind), ["timestamps", _clock(values[0].utcoffset(), label)]

    def _times(self, values: Column, _kinds: set[type]) -> Converted:
        if any(value.tzinfo or value.fold for value in values):
            raise _Unfit
        return self._as_type(values, parquet.pyarrow().time64("us")), None

    def _durations(self, values: Column, _kinds: set[type]) -> Converted:
        if max(map(abs, values)) // timedelta.resolution >= 2**63:
            raise _Unfit
        return self._as_type(values, parquet.pyarrow().duration("us")), None


_PLAIN_TYPES = {bool: "bool", str: "string", bytes: "binary", bytearray: "binary", date: "date32"}
# By class, or by short name where naming the class would import its library.
_CONVERTERS: dict[Any, Callable[[Cells, Column, set[type]], Converted]] = {
    **dict.fromkeys((*_PLAIN_TYPES, UUID), Cells._plain),
    **dict.fromkeys((int, float), Cells._numbers),
    **dict.fromkeys(("numpy.ndarray", "numpy.MaskedArray"), Cells._arrays),
    "pendulum.Date": Cells._pendulum_dates,
    "pendulum.DateTime": Cells._pendulum_datetimes,
    "pandas.Timestamp": Cells._timestamps,
    memoryview: Cells._memoryviews,
    dict: Cells._dicts,
    list: Cells._lists,
    Decimal: Cells._decimals,
    datetime: Cells._datetimes,
    time: Cells._times,
    timedelta: Cells._durations,
}


def _clock(offset: timedelta | None, label: Any) -> list[Any]:
    return [offset // timedelta.resolution if offset else 0, label]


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
    offsets = pa.array(list(accumulate(map(len, lists), initial=0)), pa.int32())
    return pa.ListArray.from_arrays(offsets, parquet.in_one_piece(items))
