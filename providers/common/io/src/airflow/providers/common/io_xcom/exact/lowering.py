"""Walks a column's values, level by level, to find all that JSON would not bring back."""

from __future__ import annotations

import math
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from itertools import chain, repeat
from operator import countOf
from typing import Any, NamedTuple

import msgspec

from airflow.providers.common.io_xcom.exact import census, columns, library_scalars, objects, scalars, shapes
from airflow.providers.common.io_xcom.exact.census import MAX_CHILDREN
from airflow.providers.common.io_xcom.exact.classes import short_name
from airflow.providers.common.io_xcom.exact.columns import Column
from airflow.providers.common.io_xcom.exact.parts import Parts
from airflow.providers.common.io_xcom.exact.plans import PLAIN, Plan, by_field, chunked, combined, inside, is_plain
from airflow.providers.common.io_xcom.exact.refusal import Refusal
from airflow.providers.common.io_xcom.exact.scalars import Lowered, Split
from airflow.providers.common.io_xcom.exact.simplified import Simplified

MAX_DEPTH = 200
TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep, or contains itself. Flatten it."
# Columns of this length stay in the processor's cache across the passes over them.
CHUNK = 4096
# A nested dict with more keys than this is taken for a mapping, not a struct.
_MAX_NESTED_FIELDS = 200

_NONE = type(None)
_PLAIN_TYPES = frozenset((_NONE, bool, int, float, str, dict, list))
_CONTAINERS = frozenset((dict, list))
_COLLECTIONS = frozenset((tuple, set, frozenset))


class Limits(NamedTuple):
    """How many keys may get a type of their own: at the top, and in all below it."""

    top: int
    nested: int
    records: int = _MAX_NESTED_FIELDS
    """A lone nested dict that holds more dicts than this is taken for a mapping."""


class Lowering:
    """One pass over one batch.

    Dicts are followed field by field, which gives column types, until their limit is used up.
    Past that, and in columns that mix containers with other things, a whole level is *pooled* into one
    column, so that an irregular document costs a few passes for each level instead of one for each key.
    """

    def __init__(self, parts: Parts, limits: Limits, *, careful: bool, is_trial: bool = False) -> None:
        self._parts, self._careful, self._is_trial = parts, careful, is_trial
        self._top_fields, self._fields_left, self._max_records = limits
        self._large_ancestors: set[int] = set()
        self.has_decimals = False

    def column(self, values: Column, depth: int = 0, pooled: bool = False) -> Lowered:
        if len(values) > CHUNK:
            return self._in_chunks(values, CHUNK, lambda chunk: self.column(chunk, depth, pooled))
        if not values:
            return Lowered(values, None, shapes.NULL)
        if columns.is_of_one_type(values) if self._careful else census.seems_of_one_type(values):
            return self._of_one_type(values, depth, pooled)
        return self._by_kind(values, depth) if pooled else self._of_many_types(values, depth)

    def pool(self, values: Column, depth: int = 0) -> Lowered:
        """Lower a column whose type is of no interest."""
        if not self._careful and census.is_surely_plain(values):
            return Lowered(values, PLAIN, shapes.MIXED)
        return self.column(values, depth, True)._replace(shape=shapes.MIXED)

    def _by_kind(self, values: Column, depth: int) -> Lowered:
        """Keep dicts and lists together, or the number of columns would double with each level."""

        def lower(group: Column) -> Lowered:
            is_nested = type(group[0]) in _CONTAINERS
            return self._level(group, depth) if is_nested else self._of_one_type(group, depth, True)

        return self._in_groups(values, [list if cls is dict else cls for cls in map(type, values)], lower)

    def _of_many_types(self, values: Column, depth: int) -> Lowered:
        kinds = set(map(type, values)) - {_NONE}
        if not self._careful and (lowered_at_once := scalars.lower_common_mix(values, kinds)):
            return lowered_at_once
        if len(kinds) == 1:
            present = columns.without_none(values)
            lowered, plan, shape = self._of_one_type(present, depth, False)
            restored = values if lowered is present else columns.with_none(values, lowered)
            if is_plain(plan):
                return Lowered(restored, plan, shape)
            if lowered is present or None not in lowered:
                return Lowered(restored, ("nullable", plan), shape)
            # Some values are written as null too, as NaT is.
            absent = [value is None for value in values]
            marks = columns.marks_for(absent, (absent[0], not absent[0]))
            return Lowered(restored, ("groups", marks, [None, plan] if absent[0] else [plan, None]), shape)
        if (kinds & _CONTAINERS and len(kinds & _PLAIN_TYPES) > 1) or (Decimal in kinds and kinds != {Decimal, int}):
            return self.pool(values, depth)
        return self._in_groups(values, list(map(type, values)), lambda group: self._of_one_type(group, depth, False))

    def _of_one_type(self, values: Column, depth: int, pooled: bool) -> Lowered:
        cls: Any = type(values[0])
        if cls is dict or cls is list:
            return self._level(values, depth) if pooled else self._containers(values, depth)
        if self._careful and cls in (str, int):
            return self._text_or_integers(values)
        if cls is Decimal:
            self.has_decimals = True
            if pooled:
                return scalars.lower_mixed_decimals(values)
        lower = scalars.LOWER.get(cls) or library_scalars.LOWER.get(short_name(cls))
        if (
            lower is None
            and cls not in _COLLECTIONS
            and (attached := self._parts.lower(values, at_once=self._is_trial))
        ):
            return attached
        result = lower(values) if lower else objects.simplifier_for(cls)(values, self._refusal_of)
        if isinstance(result, Split):
            return self._in_groups(values, result.labels, lambda group: self._of_one_type(group, depth, pooled))
        return result if isinstance(result, Lowered) else self._simplified(result, depth, pooled)

    def _simplified(self, simpler: Simplified, depth: int, pooled: bool) -> Lowered:
        if simpler.names is None:
            lowered, plan, shape = self.column(simpler.values, depth, pooled)
        else:
            lowered, plan, shape = self._named_rows(simpler.values, simpler.names, depth, pooled)
        return Lowered(lowered, ("object", simpler.step, plan) if simpler.step else plan, shape)

    def _refusal_of(self, values: Column) -> Refusal | None:
        """Try a column out. Within a trial there are no others, or a cycle would double the work at each level."""
        if self._is_trial:
            return None
        try:
            Lowering(self._parts, Limits(0, 0), careful=False, is_trial=True).pool(values)
        except Refusal as refusal:
            return refusal
        except RecursionError:
            return Refusal(values[0], TOO_DEEP)
        return None

    def _text_or_integers(self, values: Column) -> Lowered:
        """The encoder has refused something, and it takes too long to look for these every time."""
        if type(values[0]) is str:
            return self._in_groups(values, list(map(scalars.is_broken_text, values)), scalars.lower_checked_text)
        largest = max(values, key=abs)
        try:
            str(largest)
        except ValueError:
            raise Refusal(largest, "has more digits than Python will convert. Push it as hex text.") from None
        return scalars.lower_integers(values)

    def _containers(self, values: Column, depth: int) -> Lowered:
        """Lower a column of dicts alone, or of lists alone, keeping track of its type."""
        if depth >= MAX_DEPTH:
            raise Refusal(values[0], TOO_DEEP)
        limit = self._limit_at(depth)
        if type(values[0]) is dict:
            if len(values[0]) > limit or (depth and len(values) == 1 and self._maps_to_records(values[0])):
                return self.pool(values, depth)
            if not self._careful and (fields := census.same_fields(values)):
                return self._fields(values, fields, depth)
        size = sum(map(len, values))
        if size > MAX_CHILDREN and len(values) > 1:
            return self._in_chunks(values, census.step_for(values, size), lambda part: self._containers(part, depth))
        if type(values[0]) is list:
            items = values[0] if len(values) == 1 else columns.items_of(values)
            lowered, plan, shape = self._children(values[0], items, depth, False)
            return Lowered(values if lowered is items else columns.refill_lists(values, lowered), inside(plan), [shape])
        if not self._have_text_keys(values, size):
            return self._odd_dicts(values, depth, False)
        names: set[str] = set().union(*values)
        if len(names) > limit:
            return self.pool(values, depth)
        return self._fields(values, columns.fields_of(values, names, size), depth)

    def _maps_to_records(self, value: dict[Any, Any]) -> bool:
        return len(value) > self._max_records and countOf(map(type, value.values()), dict) > self._max_records

    def _fields(self, values: Column, fields: dict[str, Column], depth: int) -> Lowered:
        changed, plan, struct = self._each_field(fields, depth)
        result = list(map(dict.copy, values)) if changed else values
        for name, lowered in changed.items():
            columns.replace_field(result, name, lambda _, new=lowered: new)  # type: ignore[misc]
        return Lowered(result, plan, struct)

    def _named_rows(self, rows: Column, names: tuple[str, ...], depth: int, pooled: bool) -> Lowered:
        """Write tuples as objects. Making a dict of each would take most of the time."""
        if pooled or not 0 < len(names) <= self._limit_at(depth) or depth >= MAX_DEPTH:
            return self.column(list(map(dict, map(zip, repeat(names), rows))), depth, pooled)
        fields = columns.by_position(names, rows)
        changed, plan, struct = self._each_field(fields, depth)
        return Lowered(list(map(_object_with(names), *(fields | changed).values())), plan, struct)

    def _each_field(self, fields: dict[str, Column], depth: int) -> tuple[dict[str, Column], Plan, shapes.Shape]:
        """Return the columns that had to change, and the plan and shape of the whole."""
        self._fields_left -= len(fields) if depth else 0
        changed: dict[str, Column] = {}
        plans: dict[str, Plan] = {}
        struct: dict[str, shapes.Shape] = {}
        for name, field in fields.items():
            if len(field) == 1 and not self._careful and (shape := scalars.shape_if_literal(field[0])):
                lowered, plan, struct[name] = field, PLAIN if shape == shapes.DOUBLE else None, shape
            else:
                lowered, plan, struct[name] = self.column(field, depth + 1)
            if plan:
                plans[name] = plan
            if lowered is not field:
                changed[name] = lowered
        return changed, by_field(plans), struct

    def _limit_at(self, depth: int) -> int:
        return self._top_fields if depth == 0 else min(self._fields_left, _MAX_NESTED_FIELDS)

    def _have_text_keys(self, dicts: Column, size: int) -> bool:
        if self._careful:
            return all(type(k) is str and not scalars.is_broken_text(k) for k in chain.from_iterable(dicts))
        return census.have_text_keys(dicts, size)

    def _odd_dicts(self, values: Column, depth: int, pooled: bool) -> Lowered:
        """Lower containers among which are dicts with keys that JSON would change."""

        def kind_of_keys(container: Any) -> str:
            if type(container) is list or self._have_text_keys([container], len(container)):
                return "text"
            return "integer" if set(map(type, container)) == {int} else "other"

        labels = list(map(kind_of_keys, values))
        if len(set(labels)) > 1:
            return self._in_groups(values, labels, lambda group: self.column(group, depth, pooled))
        simpler = objects.integer_keys(values) if labels[0] == "integer" else objects.pairs(values)
        return self._simplified(simpler, depth, pooled)

    def _level(self, values: Column, depth: int) -> Lowered:
        """Lower dicts and lists by pooling all their children."""
        if depth >= MAX_DEPTH:
            raise Refusal(values[0], TOO_DEEP)
        if len(values) > 1 and (size := sum(map(len, values))) > MAX_CHILDREN:
            return self._in_chunks(values, census.step_for(values, size), lambda part: self._level(part, depth))
        dicts, lists = columns.dicts_and_lists(values)
        if not self._have_text_keys(dicts, sum(map(len, dicts))):
            return self._odd_dicts(values, depth, True)
        children = columns.children_of(dicts, lists)
        lowered, plan, _ = self._children(values[0], children, depth, True)
        result = values if lowered is children else columns.with_children(values, dicts, lists, lowered)
        return Lowered(result, inside(plan), shapes.MIXED)

    def _children(self, parent: Any, children: Column, depth: int, pooled: bool) -> Lowered:
        if len(children) <= MAX_CHILDREN:
            return self.column(children, depth + 1, pooled)
        # Going round a large cycle until the depth limit would take long.
        if id(parent) in self._large_ancestors:
            raise Refusal(parent, TOO_DEEP)
        self._large_ancestors.add(id(parent))
        lowered = self.column(children, depth + 1, pooled)
        self._large_ancestors.remove(id(parent))
        return lowered

    @staticmethod
    def _in_chunks(values: Column, step: int, lower: Callable[[Column], Lowered]) -> Lowered:
        done: list[Lowered] = []

        def change(chunk: Column) -> Column:
            done.append(lower(chunk))
            return done[-1].values

        result = columns.spliced(values, [(step, change)] * math.ceil(len(values) / step))
        plan = chunked([(len(chunk.values), chunk.plan) for chunk in done])
        return Lowered(result, plan, shapes.merge_all(chunk.shape for chunk in done))

    @staticmethod
    def _in_groups(values: Column, labels: Any, lower: Callable[[Column], Lowered]) -> Lowered:
        groups = columns.group(labels, values)
        results = {label: lower(group) for label, group in groups.items()}
        if any(results[label].values is not group for label, group in groups.items()):
            values = columns.ungroup(labels, {label: result.values for label, result in results.items()})
        plans = [result.plan for result in results.values()]
        plan = combined(plans, lambda: ("groups", columns.marks_for(labels, groups), plans))
        return Lowered(values, plan, shapes.merge_all(result.shape for result in results.values()))


@lru_cache(256)
def _object_with(names: tuple[str, ...]) -> Any:
    """Return a class whose instances the encoder writes as objects with these keys."""
    keys = {f"field{position}": name for position, name in enumerate(names)}
    return msgspec.defstruct("Row", list(keys), rename=keys, gc=False)
