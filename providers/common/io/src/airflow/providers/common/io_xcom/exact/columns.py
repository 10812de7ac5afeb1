"""Moving values between containers and columns, with the loops in C."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import chain, islice, repeat
from operator import countOf, iadd, itemgetter, setitem
from typing import Any

Column = list[Any]


def run(steps: Iterator[Any]) -> None:
    deque(steps, maxlen=0)


def group(labels: Iterable[Hashable], values: Iterable[Any]) -> dict[Any, Column]:
    groups: defaultdict[Any, Column] = defaultdict(list)
    run(map(list.append, map(groups.__getitem__, labels), values))
    return groups


def ungroup(labels: Iterable[Hashable], groups: Mapping[Any, Column]) -> Column:
    remaining = {label: iter(values) for label, values in groups.items()}
    return list(map(next, map(remaining.__getitem__, labels)))


def mark(number: int) -> str:
    return chr(ord("0") + number)


def marks_for(labels: Sequence[Hashable], distinct: Iterable[Hashable]) -> str:
    """Return one character for each label: the ``mark`` of its place among the distinct ones."""
    return "".join(map({label: mark(n) for n, label in enumerate(distinct)}.__getitem__, labels))


def is_of_one_type(values: Column) -> bool:
    """Look at a few values first, since they mostly show when counting would be in vain."""
    cls = type(values[0])
    return cls is type(values[-1]) is type(values[len(values) // 2]) and countOf(map(type, values), cls) == len(values)


def types_of(values: Column) -> set[type]:
    return {type(values[0])} if values and is_of_one_type(values) else set(map(type, values))


def without_none(values: Column) -> Column:
    return [value for value in values if value is not None]


def with_none(original: Column, replacements: Column) -> Column:
    take = iter(replacements).__next__
    return [None if value is None else take() for value in original]


def items_of(lists: Iterable[Iterable[Any]]) -> Column:
    return reduce(iadd, lists, [])


def values_of(dicts: Iterable[dict[Any, Any]]) -> Column:
    return items_of(map(dict.values, dicts))


def fields_of(dicts: Column, names: set[str], size: int) -> dict[str, Column]:
    """Return the column of each name, in first-seen order, given dicts that have ``size`` entries in all."""
    if len(names) * len(dicts) > 3 * size:
        return group(items_of(dicts), values_of(dicts))
    in_order: dict[str, Any] = {}
    for holder in dicts:
        in_order.update(holder)
        if len(in_order) == len(names):
            break
    return {name: [holder[name] for holder in dicts if name in holder] for name in in_order}


def by_position(names: Sequence[str], rows: Iterable[Iterable[Any]]) -> dict[str, Column]:
    cells = items_of(rows)
    return {name: cells[position :: len(names)] for position, name in enumerate(names)}


def spliced(values: Column, changes: Iterable[tuple[int, Callable[[Column], Column]]]) -> Column:
    """Change each run of so many values. Return the same list if no change made a new one."""
    result, start = values, 0
    for count, change in changes:
        chunk = values[start : start + count]
        if (changed := change(chunk)) is not chunk:
            result = values.copy() if result is values else result
            result[start : start + count] = changed
        start += count
    return result


def lists_of(items: Iterable[Any], lengths: Iterable[int]) -> Column:
    return list(map(list, map(islice, repeat(iter(items)), lengths)))


def refill_lists(lists: Column, items: Iterable[Any]) -> Column:
    return lists_of(items, map(len, lists))


def refill_dicts(dicts: Column, values: Iterable[Any]) -> Column:
    return list(map(dict, map(zip, dicts, repeat(iter(values)))))


def replace_field(dicts: Column, name: str, change: Callable[[Column], Column]) -> None:
    """Replace one field, in place, in those dicts that have it."""
    try:
        old = list(map(itemgetter(name), dicts))
    except KeyError:
        dicts = [holder for holder in dicts if name in holder]
        old = list(map(itemgetter(name), dicts))
    if (new := change(old)) is not old:
        run(map(setitem, dicts, repeat(name), new))


def dicts_and_lists(containers: Column) -> tuple[Column, Column]:
    by_type = group(map(type, containers), containers)
    return by_type.get(dict, []), by_type.get(list, [])


def children_of(dicts: Column, lists: Column) -> Column:
    return items_of(chain(map(dict.values, dicts), lists))


def with_children(values: Column, dicts: Column, lists: Column, children: Column) -> Column:
    """Return new dicts and lists that hold the children, in ``children_of``'s order."""
    remaining = iter(children)
    new: dict[type, Iterator[Any]] = {
        dict: iter(refill_dicts(dicts, remaining)),
        list: iter(refill_lists(lists, remaining)),
    }
    return list(map(next, map(new.__getitem__, map(type, values))))
