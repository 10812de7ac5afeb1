"""Walks a column's values, level by level, to find all that JSON would not bring back."""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterable
from decimal import Decimal
from itertools import chain, compress
from operator import itemgetter
from typing import Any

from airflow.providers.common.io_xcom.exact import columns, objects, scalars, shapes
from airflow.providers.common.io_xcom.exact.classes import class_path
from airflow.providers.common.io_xcom.exact.columns import PLAIN, Column, Plan
from airflow.providers.common.io_xcom.exact.refusal import Refusal
from airflow.providers.common.io_xcom.exact.scalars import Lowered, Split

MAX_DEPTH = 200
TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep, or contains itself. Flatten it."
# Columns of this length stay in the processor's cache across the passes over them.
CHUNK = 4096
_MAX_CHILDREN = 8 * CHUNK
# A nested dict with more keys than this is taken for a mapping, not a struct.
_MAX_NESTED_FIELDS = 200

_NONE = type(None)
_PLAIN_CODES = {_NONE: 0, bool: 0, int: 0, str: 0, float: 1, dict: 2, list: 3}
_CAREFUL_CODES = {cls: code for cls, code in _PLAIN_CODES.items() if cls not in (int, str)}
_FLOATS, _DICTS, _LISTS = (bytes(code == wanted for code in range(256)) for wanted in (1, 2, 3))

# Stores a nested value in a file of its own and returns its path and reference, or returns None.
Attach = Callable[[Any], tuple[str, dict[str, Any]] | None]


class _Probe:
    def __init__(self) -> None:
        self.attribute = 0


# The collector visits a dict's values, and its keys too unless all are exactly ``str``. Some versions of
# Python skip the values of an instance's dict, which would spoil the count.
_COUNT_SHOWS_KEYS = len(gc.get_referents(vars(_Probe()), {"key": 0}, {0: 0})) == 4


class Lowering:
    """One pass over one batch.

    Dicts are followed field by field, which gives column types, until ``fields`` of them are used up.
    Past that, and in columns that mix containers with other things, a whole level is *pooled* into one
    column, so that an irregular document costs a few passes for each level instead of one for each key.
    """

    def __init__(self, attach: Attach, *, fields: int, careful: bool) -> None:
        self._attach, self._fields_left, self._careful = attach, fields, careful
        self._codes = _CAREFUL_CODES if careful else _PLAIN_CODES
        self._large_ancestors: set[int] = set()
        self.has_decimals = False

    def column(self, values: Column, depth: int = 0, pooled: bool = False) -> Lowered:
        if len(values) > CHUNK:
            return self._in_chunks(values, CHUNK, lambda chunk: self.column(chunk, depth, pooled))
        if not values:
            return Lowered(values, None, shapes.NULL)
        if pooled:
            try:
                codes = bytes(map(self._codes.__getitem__, map(type, values)))
            except KeyError:
                labels = [None if cls in self._codes else cls for cls in map(type, values)]
                if len(set(labels)) > 1:
                    return self._in_groups(values, labels, lambda group: self.column(group, depth, True))
                return self._of_one_type(values, depth, True)
            return self._plain_level(values, codes, depth)
        types = list(map(type, values))
        if types.count(types[0]) == len(types):
            return self._of_one_type(values, depth, False)
        return self._of_many_types(values, types, depth)

    def _of_many_types(self, values: Column, types: list[type], depth: int) -> Lowered:
        kinds = set(types) - {_NONE}
        if len(kinds) == 1:
            present = columns.without_none(values)
            lowered, plan, shape = self._of_one_type(present, depth, False)
            restored = values if lowered is present else columns.with_none(values, lowered)
            return Lowered(restored, plan if is_plain(plan) else ["nullable", plan], shape)
        has_containers = not kinds.isdisjoint((dict, list))
        if (has_containers and len(kinds & _PLAIN_CODES.keys()) > 1) or (Decimal in kinds and kinds != {Decimal, int}):
            return self.column(values, depth, True)._replace(shape=shapes.MIXED)
        return self._in_groups(values, types, lambda group: self._of_one_type(group, depth, False))

    def _of_one_type(self, values: Column, depth: int, pooled: bool) -> Lowered:
        cls: Any = type(values[0])
        if cls is dict or cls is list:
            return self._containers(values, depth, pooled)
        if self._careful and cls in (str, int):
            return self._text_or_integers(values)
        if cls is Decimal:
            self.has_decimals = True
            if pooled:
                return scalars.lower_mixed_decimals(values)
        lower = scalars.LOWER.get(cls) or scalars.LOWER.get(class_path(cls))
        if lower is None and (first := self._attach(values[0])):
            paths, references = zip(first, *map(self._attach, values[1:]), strict=True)
            return Lowered(list(paths), ["parts", references], shapes.STRING)
        result = lower(values) if lower else objects.simplifier_for(cls)(values)
        if isinstance(result, Split):
            return self._in_groups(values, result.labels, lambda group: self._of_one_type(group, depth, pooled))
        if isinstance(result, Lowered):
            return result
        lowered, plan, shape = self.column(result.values, depth, pooled)
        return Lowered(lowered, ["object", result.step, plan], shape)

    def _text_or_integers(self, values: Column) -> Lowered:
        """The encoder has refused something, and it takes too long to look for these every time."""
        if type(values[0]) is str:
            broken = any(map(scalars.is_broken_text, values))
            return scalars.lower_broken_text(values) if broken else Lowered(values, None, shapes.STRING)
        largest = max(values, key=abs)
        try:
            str(largest)
        except ValueError:
            raise Refusal(largest, "has more digits than Python will convert. Push it as hex text.") from None
        return scalars.lower_integers(values)

    def _containers(self, values: Column, depth: int, pooled: bool) -> Lowered:
        """Lower a column of dicts alone, or of lists alone."""
        size = sum(map(len, values))
        if depth >= MAX_DEPTH:
            raise Refusal(values[0], TOO_DEEP)
        if size > _MAX_CHILDREN and len(values) > 1:
            return self._in_chunks(values, _step(values, size), lambda chunk: self._containers(chunk, depth, pooled))
        if type(values[0]) is list:
            items = values[0] if len(values) == 1 else columns.items_of(values)
            lowered, plan, shape = self._children(values[0], items, depth, pooled)
            lists = values if lowered is items else columns.refill_lists(values, lowered)
            return Lowered(lists, plan if is_plain(plan) else ["inside", plan], [shape])
        if not self._have_text_keys(values, size):
            return self._odd_dicts(values, depth, pooled)
        fields = None if pooled else self._fields_of(values, size, depth)
        if fields is None:
            return self._level(values, values, [], False, depth)
        self._fields_left -= len(fields)
        result, plans, struct = values, {}, {}
        for name, field in fields.items():
            lowered, plan, struct[name] = self.column(field, depth + 1)
            if plan:
                plans[name] = plan
            if lowered is not field:
                result = list(map(dict.copy, values)) if result is values else result
                columns.replace_field(result, name, lambda _, new=lowered: new)  # type: ignore[misc]
        return Lowered(result, combined(plans.values(), lambda: ["fields", plans]), struct)

    def _fields_of(self, dicts: Column, size: int, depth: int) -> dict[str, Column] | None:
        limit = self._fields_left if depth == 0 else min(self._fields_left, _MAX_NESTED_FIELDS)
        if len(dicts[0]) > limit:
            return None
        if size == len(dicts) * len(dicts[0]):
            try:
                return {name: list(map(itemgetter(name), dicts)) for name in dicts[0]}
            except KeyError:
                pass
        names = columns.items_of(dicts)
        if len(set(names)) > limit:
            return None
        return columns.group(names, chain.from_iterable(map(dict.values, dicts)))

    def _have_text_keys(self, dicts: Column, size: int) -> bool:
        if self._careful:
            return all(type(k) is str and not scalars.is_broken_text(k) for k in chain.from_iterable(dicts))
        if _COUNT_SHOWS_KEYS and len(gc.get_referents(*dicts)) == size:
            return True
        return set(map(type, chain.from_iterable(dicts))) <= {str}

    def _odd_dicts(self, dicts: Column, depth: int, pooled: bool) -> Lowered:
        labels = [self._have_text_keys([d], len(d)) or (frozenset(map(type, d)) == {int} and "int") for d in dicts]
        if len(set(labels)) > 1:
            return self._in_groups(dicts, labels, lambda group: self._containers(group, depth, pooled))
        simpler, step = objects.odd_keys(dicts)
        lowered, plan, shape = self.column(simpler, depth, pooled)
        return Lowered(lowered, ["object", step, plan], shape)

    def _plain_level(self, values: Column, codes: bytes, depth: int) -> Lowered:
        """Lower a pooled column whose own values all have JSON's types."""
        floats, dicts, lists = (
            list(compress(values, codes.translate(table))) if code in codes else []
            for code, table in enumerate((_FLOATS, _DICTS, _LISTS), 1)
        )
        if not (scalars.all_finite(floats) and self._have_text_keys(dicts, sum(map(len, dicts)))):
            return self._in_groups(values, list(map(type, values)), lambda g: self._of_one_type(g, depth, True))
        return self._level(values, dicts, lists, bool(floats), depth)

    def _level(self, values: Column, dicts: Column, lists: Column, has_floats: bool, depth: int) -> Lowered:
        if not dicts and not lists:
            return Lowered(values, PLAIN if has_floats else None, shapes.MIXED)
        first = (dicts or lists)[0]
        if depth >= MAX_DEPTH:
            raise Refusal(first, TOO_DEEP)
        if len(dicts) + len(lists) > 1 and (size := sum(map(len, chain(dicts, lists)))) > _MAX_CHILDREN:
            return self._in_chunks(values, _step(values, size), lambda chunk: self.column(chunk, depth, True))
        children = columns.children_of(dicts, lists)
        lowered, plan, _ = self._children(first, children, depth, True)
        if lowered is not children:
            values = columns.with_children(values, dicts, lists, lowered)
        plan = (PLAIN if has_floats else plan) if is_plain(plan) else ["inside", plan]
        return Lowered(values, plan, shapes.MIXED)

    def _children(self, parent: Any, children: Column, depth: int, pooled: bool) -> Lowered:
        if len(children) <= _MAX_CHILDREN:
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
        result, plans, shape = values, [], shapes.merge_all([])
        for start in range(0, len(values), step):
            chunk = values[start : start + step]
            lowered, plan, chunk_shape = lower(chunk)
            if lowered is not chunk:
                result = values.copy() if result is values else result
                result[start : start + step] = lowered
            plans.append([len(chunk), plan])
            shape = shapes.merge(shape, chunk_shape)
        return Lowered(result, chunked(plans), shape)

    @staticmethod
    def _in_groups(values: Column, labels: Any, lower: Callable[[Column], Lowered]) -> Lowered:
        groups = columns.group(labels, values)
        results = {label: lower(group) for label, group in groups.items()}
        if any(results[label].values is not group for label, group in groups.items()):
            values = columns.ungroup(labels, {label: result.values for label, result in results.items()})
        plans = [result.plan for result in results.values()]
        plan = combined(plans, lambda: ["groups", columns.marks_for(labels, groups), plans])
        return Lowered(values, plan, shapes.merge_all(result.shape for result in results.values()))


def chunked(counts_and_plans: list[list[Any]]) -> Plan:
    return combined((plan for _, plan in counts_and_plans), lambda: ["chunks", counts_and_plans])


def _step(values: Column, size: int) -> int:
    return max(1, min(len(values) // 2, len(values) * _MAX_CHILDREN // size))


def is_plain(plan: Plan) -> bool:
    return plan is None or plan is PLAIN


def combined(plans: Iterable[Plan], build: Callable[[], Plan]) -> Plan:
    """A whole made of plain parts is plain, so plain values leave nothing to note."""
    needed = list(filter(None, plans))
    if all(map(is_plain, needed)):
        return PLAIN if needed else None
    return build()
