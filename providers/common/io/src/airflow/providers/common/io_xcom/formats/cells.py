"""Python values in a Parquet column, and the little that must be noted to get them back exactly.

A column has one type, so it loses which keys each dict had, each decimal's scale and each datetime's zone.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Context, Decimal
from itertools import accumulate, repeat
from operator import itemgetter
from typing import Any
from uuid import UUID

from airflow.providers.common.io_xcom.exact import columns, shapes, zones
from airflow.providers.common.io_xcom.exact.columns import Column, Plan
from airflow.providers.common.io_xcom.exact.refusal import Refusal
from airflow.providers.common.io_xcom.formats import parquet

_MAX_DEPTH = 32
_EXACT = Context(prec=100)


class Cells:
    """Learns one column's type from all the batches that it is shown."""

    def __init__(self, name: str, depth: int = 0) -> None:
        self._name, self._depth = name, depth
        self._type: type | None = None
        self._aware: bool | None = None
        self._whole_digits = self._scale = self._lowest = self._highest = 0
        self._children: dict[str, Cells] = {}

    def note(self, values: Column) -> Plan:
        """Check a batch, and return the plan that ``restore`` needs for it."""
        types = set(map(type, values))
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
        names = columns.items_of(dicts)
        if not set(map(type, names)) <= {str}:
            raise self._refused("it has keys that are not text")
        plans = {}
        for name, field in columns.group(names, columns.values_of(dicts)).items():
            if plan := self._child(name, f"{self._name}.{name}" if self._depth else name).note(field):
                plans[name] = plan
        return ["dicts", plans, *_labelled(list(map(tuple, dicts)))]

    def _lists(self, lists: Column) -> Plan:
        plan = self._child("", self._name).note(columns.items_of(lists))
        return plan and ["lists", plan]

    def _integers(self, values: Column) -> Plan:
        self._lowest, self._highest = min(self._lowest, *values), max(self._highest, *values)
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
        exponents = list(map(itemgetter(2), map(Decimal.as_tuple, values)))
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
        offsets = [(offset and offset // timedelta.resolution) or 0 for offset in map(datetime.utcoffset, values)]
        return [
            "datetimes",
            *_labelled(list(zip(offsets, labels * (len(values) // len(labels)), strict=True))),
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


def _labelled(labels: list[Hashable]) -> tuple[list[Any], list[int] | None]:
    """Return the distinct labels and, if there are several, each value's place among them."""
    if labels.count(labels[0]) == len(labels):
        return labels[:1], None
    places = {label: place for place, label in enumerate(dict.fromkeys(labels))}
    return list(places), list(map(places.__getitem__, labels))


def _by_label(values: Column, distinct: list[Any], places: list[int] | None, mend: Callable[..., Column]) -> Column:
    if places is None:
        return mend(values, distinct[0])
    groups = columns.group(places, values)
    return columns.ungroup(places, {place: mend(group, distinct[place]) for place, group in groups.items()})


def restore(values: Column, plan: Plan) -> Column:
    """Mend what Arrow's ``to_pylist`` gave."""
    if plan is None:
        return values
    present = columns.without_none(values)
    restored = _RESTORE[plan[0]](present, *plan[1:])
    return restored if len(present) == len(values) else columns.with_none(values, restored)


def _restore_dicts(dicts: Column, plans: dict[str, Plan], layouts: list[Any], places: list[int] | None) -> Column:
    def keep(group: Column, names: list[str]) -> Column:
        return group if list(group[0]) == list(names) else [{name: d[name] for name in names} for d in group]

    dicts = _by_label(dicts, layouts, places, keep)
    for name, plan in plans.items():
        columns.replace_field(dicts, name, lambda field, plan=plan: restore(field, plan))  # type: ignore[misc]
    return dicts


def _restore_decimals(values: Column, negative_zeros: list[int], exponents: list[int], places: Any) -> Column:
    def rescale(group: Column, exponent: int) -> Column:
        return list(map(_EXACT.quantize, group, repeat(Decimal((0, (1,), exponent)))))

    values = _by_label(values, exponents, places, rescale)
    for position in negative_zeros:
        values[position] = values[position].copy_negate()
    return values


def _place(moments: Column, label: list[Any]) -> Column:
    offset, (zone, fold) = label
    if moments[0].tzinfo:
        clock = timezone(offset * timedelta.resolution) if offset else UTC
        moments = list(map(datetime.astimezone, moments, repeat(clock)))
    return zones.place(moments, zone, fold)


_RESTORE: dict[str, Callable[..., Column]] = {
    "dicts": _restore_dicts,
    "lists": lambda lists, plan: columns.refill_lists(lists, restore(columns.items_of(lists), plan)),
    "decimals": _restore_decimals,
    "datetimes": lambda values, labels, places: _by_label(values, labels, places, _place),
}
