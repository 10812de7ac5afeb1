"""Quick answers about plain JSON, from the garbage collector's view of containers.

``gc.get_referents`` lists the items of many containers in one C call. For a dict it gives the values, and
the keys too unless all are exactly ``str``, so its count shows whether any key is something else.
"""

from __future__ import annotations

import gc
from itertools import chain
from math import isfinite
from operator import countOf, itemgetter

import msgspec

from airflow.providers.common.io_xcom.exact.columns import Column, by_position, is_of_one_type

# Expanding more than this at once leaves the processor's cache, and on a cycle would have no bound.
MAX_CHILDREN = 32_768
_MAX_DEPTH = 32
# For fewer values than this, counting their types is quicker than a call to msgspec.
_LONG_COLUMN = 200
_ALWAYS_PLAIN = frozenset((type(None), bool, int, str))
_LISTS_OF = {str: list[str], int: list[int]}


def _count_shows_keys() -> bool:
    """Try the rule above on this Python. Some versions list no values for an instance's dict, which breaks it."""

    class Instance:
        def __init__(self) -> None:
            self.attribute = 0

    counts = [len(gc.get_referents(sample)) for sample in ({"text key": 0}, {0: 0}, vars(Instance()))]
    return counts == [1, 2, 1]


_COUNT_SHOWS_KEYS = _count_shows_keys()


def seems_of_one_type(values: Column) -> bool:
    """Like ``is_of_one_type`` in half the time, but blind to subclasses written in C, which the encoder refuses."""
    cls = type(values[0])
    if len(values) < _LONG_COLUMN or cls not in _LISTS_OF or cls is not type(values[-1]):
        return is_of_one_type(values)
    try:
        msgspec.convert(values, _LISTS_OF[cls])
    except msgspec.ValidationError:
        return False
    # An instance of a class written in Python refers to that class.
    return not gc.get_referents(*values)


def have_text_keys(dicts: Column, size: int) -> bool:
    """Tell whether the dicts have ``size`` keys in all, each exactly a ``str``."""
    if _COUNT_SHOWS_KEYS and len(gc.get_referents(*dicts)) == size:
        return True
    return sum(map(len, dicts)) == size == countOf(map(type, chain.from_iterable(dicts)), str)


def same_fields(dicts: Column) -> dict[str, Column] | None:
    """Return the columns of dicts that all have the first one's keys, as exact text, and no others."""
    names = list(dicts[0])
    # Counting comes first because it also draws the values into the processor's cache.
    if not have_text_keys(dicts, len(dicts) * len(names)):
        return None
    try:
        if len(names) < 2:
            return {name: list(map(itemgetter(name), dicts)) for name in names}
        return by_position(names, map(itemgetter(*names), dicts))
    except KeyError:
        return None


def is_surely_plain(values: Column) -> bool:
    """Tell whether JSON brings back all that is in these values. Very deep ones get a no."""
    waiting, large = [(values, 0)], set()
    while waiting and _COUNT_SHOWS_KEYS:
        level, depth = waiting.pop()
        containers = _containers_among(level)
        if containers is None or depth >= _MAX_DEPTH:
            return False
        size = sum(map(len, containers))
        if size > MAX_CHILDREN and len(containers) > 1:
            step = step_for(containers, size)
            waiting += ((containers[start : start + step], depth) for start in range(0, len(containers), step))
        elif size:
            children = gc.get_referents(*containers)
            if len(children) != size or id(containers[0]) in large:
                return False
            if size > MAX_CHILDREN:
                large.add(id(containers[0]))
            waiting += ((children[start : start + MAX_CHILDREN], depth + 1) for start in range(0, size, MAX_CHILDREN))
    return _COUNT_SHOWS_KEYS


def _containers_among(level: Column) -> Column | None:
    """Return the dicts and lists, or None if any other value is not plain."""
    if len(level) >= _LONG_COLUMN and type(level[0]) in _LISTS_OF and seems_of_one_type(level):
        return []
    containers = []
    for value in level:
        if (cls := type(value)) in _ALWAYS_PLAIN:
            continue
        if cls is dict or cls is list:
            containers.append(value)
        elif cls is not float or not isfinite(value):
            return None
    return containers


def step_for(containers: Column, size: int) -> int:
    """Return how many of these to expand at once, given that they hold ``size`` children."""
    return max(1, min(len(containers) // 2, len(containers) * MAX_CHILDREN // size))
