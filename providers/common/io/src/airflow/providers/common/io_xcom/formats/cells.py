"""Python values in a Parquet column, and the little that must be noted to get them back exactly.

A column has one type, so it loses which keys each dict had, each decimal's scale and each datetime's zone.
"""

from __future__ import annotations

from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Context, Decimal
from itertools import accumulate, repeat
from typing import Any
from uuid import UUID

from airflow.providers.common.io_xcom.exact import census, columns, shapes, zones
from airflow.providers.common.io_xcom.exact.columns import Column, Plan
from airflow.providers.common.io_xcom.exact.refusal import Refusal
from airflow.providers.common.io_xcom.formats import parquet

_MAX_DEPTH = 32


class Cells:
    """Learns one column's type from all the batches that it is shown."""

    def __init__(self, name: str, depth: int = 0) -> None:
        self._name, self._depth = name, depth
        self._type: type | None = None
        self._aware: bool | None = None
        self._whole_digits = self._scale = self._lowest = self._highest = 0
        self._children: dict[str, Cells] = {}

    def note(self, values: Column, known_types: set[type] | None = None) -> Plan:
        """Check a batch, and return the plan that ``restore`` needs for it."""
        types = set(known_types or columns.types_of(values))
        if type(None) in types:
            types.remove(type(None))
            values = columns.without_none(values)
        if not values:
            return None
        types.add(self._type or type(values[0]))
        if len(types) > 1:
            raise self._refused(f"it mixes {' and '.join(sorted(cls.__name__ for cls in types))}")
        self._type = types.pop()
        if self._type not in _NOTE:
            raise self._refused(f"it holds {self._type.__name__} values")
        return _NOTE[self._type](self, values)

    def to_arrow(self, values: Column) -> Any:
        """Convert a batch, once all batches have been noted."""
        pa, arrow_type = parquet.pyarrow(), self.arrow_type()
        if not self._children or "extension<" not in str(arrow_type):
            return pa.array(values, arrow_type)
        # Arrow builds no UUID inside a struct or list, so assemble those here.
        mask = pa.array([value is None for value in values], pa.bool_())
        if self._type is list:
            lists = [value or () for value in values]
            offsets = pa.array(accumulate(map(len, lists), initial=0), pa.int32())
            return pa.ListArray.from_arrays(offsets, self._children[""].to_arrow(columns.items_of(lists)), mask=mask)
        fields = [child.to_arrow([(d or {}).get(name) for d in values]) for name, child in self._children.items()]
        return pa.StructArray.from_arrays(fields, fields=list(arrow_type), mask=mask)

    def arrow_type(self) -> Any:
        pa = parquet.pyarrow()
        if self._type is dict:
            if not self._children and self._depth:
                raise self._refused("its dicts are all empty")
            return pa.struct([(name, child.arrow_type()) for name, child in self._children.items()])
        if self._type is list:
            return pa.list_(self._children[""].arrow_type())
        if self._type is Decimal:
            digits = self._whole_digits + self._scale
            return pa.decimal128(18 if digits <= 18 else shapes.MAX_DECIMAL_DIGITS, self._scale)
        if self._type is datetime:
            return pa.timestamp("us", "UTC" if self._aware else None)
        if self._type is int:
            return pa.int64() if self._highest < 2**63 else pa.uint64()
        if self._type is UUID:
            return pa.uuid()
        return pa.type_for_alias(_ALIASES[self._type])

    def _refused(self, cause: str) -> Exception:
        return parquet.refused(self._name, cause)

    def _child(self, key: str, name: str) -> Cells:
        if key not in self._children:
            if self._depth >= _MAX_DEPTH:
                raise self._refused(f"it is nested more than {_MAX_DEPTH} levels deep")
            if len(self._children) >= 10 * shapes.MAX_FIELDS:
                raise self._refused(f"its dicts have more than {10 * shapes.MAX_FIELDS:,} different keys")
            self._children[key] = Cells(name, self._depth + 1)
        return self._children[key]

    def _dicts(self, dicts: Column) -> Plan:
        names, first = columns.items_of(dicts), list(dicts[0])
        fields = census.same_fields(dicts) if names == first * len(dicts) else None
        layouts = [tuple(first)] if fields else list(map(tuple, dicts))
        if not fields and not columns.types_of(names) <= {str}:
            raise self._refused("it has keys that are not text")
        plans = {}
        for name, field in (fields or columns.group(names, columns.values_of(dicts))).items():
            if plan := self._child(name, f"{self._name}.{name}" if self._depth else name).note(field):
                plans[name] = plan
        return ["dicts", plans, *_labelled(layouts)]

    def _lists(self, lists: Column) -> Plan:
        plan = self._child("", self._name).note(columns.items_of(lists))
        return plan and ["lists", plan]

    def _integers(self, values: Column) -> Plan:
        self._lowest, self._highest = min(self._lowest, min(values)), max(self._highest, max(values))
        if self._lowest < -(2**63) or self._highest >= 2 ** (63 if self._lowest < 0 else 64):
            raise self._refused("its integers need more than 64 bits")
        return None

    def _text(self, values: Column) -> Plan:
        try:
            "".join(values).encode()
        except UnicodeEncodeError:
            raise self._refused("it has text with a lone surrogate") from None
        return None

    def _decimals(self, values: Column) -> Plan:
        if not all(map(Decimal.is_finite, values)):
            raise self._refused("it has a NaN or infinite decimal")
        # A product with zero keeps only the exponent, and takes a third of the time of ``as_tuple``.
        exponents = list(map(Decimal.adjusted, map(Context().multiply, values, repeat(Decimal(0)))))
        self._scale = max(self._scale, -min(exponents))
        self._whole_digits = max(self._whole_digits, max(map(Decimal.adjusted, values)) + 1)
        if self._whole_digits + self._scale > shapes.MAX_DECIMAL_DIGITS:
            raise self._refused(f"its decimals need more than {shapes.MAX_DECIMAL_DIGITS} digits")
        negative_zeros = [] if all(values) else [n for n, v in enumerate(values) if not v and v.is_signed()]
        return ["decimals", negative_zeros, *_labelled(exponents)]

    def _datetimes(self, values: Column) -> Plan:
        try:
            labels = zones.labels(values)
        except Refusal as refusal:
            raise self._refused(f"a value {refusal}") from None
        aware = {zone != zones.NAIVE for zone, _ in labels} | {self._aware} - {None}
        if len(aware) > 1:
            raise self._refused("it mixes datetimes with and without a zone")
        self._aware = aware.pop()
        offsets = map(datetime.utcoffset, values)
        clocks, places = _labelled(list(zip(offsets, labels * (len(values) // len(labels)), strict=True)))
        return [
            "datetimes",
            [(offset // timedelta.resolution if offset else 0, zone) for offset, zone in clocks],
            places,
        ]

    def _times(self, values: Column) -> Plan:
        if any(value.tzinfo or value.fold for value in values):
            raise self._refused("it has a time of day with a zone")
        return None

    def _durations(self, values: Column) -> Plan:
        if max(map(abs, values)) // timedelta.resolution >= 2**63:
            raise self._refused("it has a duration of more than 292,000 years")
        return None


_ALIASES: dict[type | None, str] = {
    None: "null",
    bool: "bool",
    float: "double",
    str: "string",
    bytes: "binary",
    date: "date32",
    time: "time64[us]",
    timedelta: "duration[us]",
}
_NOTE: dict[type, Callable[[Cells, Column], Plan]] = {
    **dict.fromkeys((bool, float, bytes, date, UUID), lambda _cells, _values: None),
    dict: Cells._dicts,
    list: Cells._lists,
    int: Cells._integers,
    str: Cells._text,
    Decimal: Cells._decimals,
    datetime: Cells._datetimes,
    time: Cells._times,
    timedelta: Cells._durations,
}


def _labelled(labels: list[Any]) -> tuple[list[Any], list[int] | None]:
    """Return the distinct labels and, if there are several, each value's place among them."""
    if labels.count(labels[0]) == len(labels):
        return labels[:1], None
    places = {label: place for place, label in enumerate(dict.fromkeys(labels))}
    return list(places), list(map(places.__getitem__, labels))
