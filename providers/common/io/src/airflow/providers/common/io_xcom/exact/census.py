"""Quick answers about plain JSON, from the garbage collector's view of containers.

``gc.get_referents`` lists the items of many containers in one C call. For a dict it gives the values, and
the keys too unless all are exactly ``str``, so its count shows whether any key is something else.
"""

from __future__ import annotations

import gc
from itertools import chain, compress
from operator import countOf, itemgetter

from airflow.providers.common.io_xcom.exact.columns import Column, is_of_one_type, items_of
from airflow.providers.common.io_xcom.exact.scalars import all_finite

# Expanding more than this at once leaves the processor's cache, and on a cycle would have no bound.
MAX_CHILDREN = 32_768
_MAX_DEPTH = 32

_SCALAR, _FLOAT, _CONTAINER = range(3)
_CODES = {**dict.fromkeys((type(None), bool, int, str), _SCALAR), float: _FLOAT, dict: _CONTAINER, list: _CONTAINER}
_FLOATS, _CONTAINERS = (bytes(code == wanted for code in range(256)) for wanted in (_FLOAT, _CONTAINER))


class _Probe:
    def __init__(self) -> None:
        self.attribute = 0


# Some versions of Python skip the values of an instance's dict, which would spoil the count.
_COUNT_SHOWS_KEYS = len(gc.get_referents(vars(_Probe()), {"key": 0}, {0: 0})) == 4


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
        cells = items_of(map(itemgetter(*names), dicts))
    except KeyError:
        return None
    return {name: cells[position :: len(names)] for position, name in enumerate(names)}


def is_surely_plain(values: Column) -> bool:
    """Tell whether JSON brings back all that is in these values. Very deep ones get a no."""
    waiting, large = [(values, 0)], set()
    while waiting and _COUNT_SHOWS_KEYS:
        level, depth = waiting.pop()
        if level and type(level[0]) in (str, int) and is_of_one_type(level):
            continue
        try:
            codes = bytes(map(_CODES.__getitem__, map(type, level)))
        except KeyError:
            return False
        if _FLOAT in codes and not all_finite(list(compress(level, codes.translate(_FLOATS)))):
            return False
        if _CONTAINER not in codes:
            continue
        containers = list(compress(level, codes.translate(_CONTAINERS)))
        size = sum(map(len, containers))
        if size > MAX_CHILDREN and len(containers) > 1:
            step = step_for(containers, size)
            waiting += ((containers[start : start + step], depth) for start in range(0, len(containers), step))
            continue
        children = gc.get_referents(*containers)
        if len(children) != size or depth >= _MAX_DEPTH or id(containers[0]) in large:
            return False
        if size > MAX_CHILDREN:
            large.add(id(containers[0]))
        waiting += ((children[start : start + MAX_CHILDREN], depth + 1) for start in range(0, size, MAX_CHILDREN))
    return _COUNT_SHOWS_KEYS


def step_for(containers: Column, size: int) -> int:
    """Return how many of these to expand at once, given that they hold ``size`` children."""
    return max(1, min(len(containers) // 2, len(containers) * MAX_CHILDREN // size))
