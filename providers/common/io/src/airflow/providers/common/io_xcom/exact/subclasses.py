"""Subclasses of the containers and scalars that we store: what the base holds and the attributes, and back."""

from __future__ import annotations

from collections import Counter, OrderedDict
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from importlib import import_module
from operator import itemgetter
from typing import Any
from uuid import UUID

from airflow.providers.common.io_xcom.exact import classes, columns, records, refusal, state
from airflow.providers.common.io_xcom.exact.classes import Scope
from airflow.providers.common.io_xcom.exact.collector import collector_resumed
from airflow.providers.common.io_xcom.exact.columns import Column
from airflow.providers.common.io_xcom.exact.simplified import Rebuild, Simplified, Trial, each

# These tell their own constructor's arguments.
_REDUCIBLE = (datetime, date, time, timedelta, Decimal)
_BASES = {base.__name__: base for base in (*state.CONTAINERS, *_REDUCIBLE, bytes, bytearray, UUID)}
_ARRAY = "ndarray"


def base_of(cls: type) -> Any:
    """Return the nearest ancestor that we store, if there is one."""
    names = list(map(classes.short_name, cls.__mro__))
    if "numpy.ndarray" in names and "numpy.MaskedArray" not in names:
        return base_named(_ARRAY)
    return next((base for base in cls.__mro__ if base in _BASES.values()), None)


def base_named(name: str) -> Any:
    return import_module("numpy").ndarray if name == _ARRAY else _BASES[name]


def _held(base: Any, value: Any) -> Any:
    """Return the instance as its base, running none of its own code."""
    if base in state.CONTAINERS:
        return state.items(value)
    if base in (bytes, bytearray):
        return base(memoryview(value))
    return UUID(int=value.int) if base is UUID else _with_held(base, base, value)


def _with_held(cls: type, base: Any, held: Any) -> Any:
    """Undo ``_held``."""
    if base in _REDUCIBLE:
        reduced = base.__reduce_ex__(held, 4) if base in (datetime, time) else base.__reduce__(held)
        return base.__new__(cls, *reduced[1])
    if base is UUID:
        made: UUID = object.__new__(cls)
        UUID.__init__(made, int=held.int)
        return made
    if base.__name__ == _ARRAY:
        return base.view(held, cls)
    value = base.__new__(cls, held)
    if issubclass(cls, OrderedDict):
        for key, item in held.items():
            OrderedDict.__setitem__(value, key, item)
    elif base in (dict, list, set, bytearray):
        base.__init__(value, held)
    return value


def simplify(values: Column, trial: Trial) -> Simplified:
    """Where no other process could rebuild the instance, the equal plain value is stored."""
    cls: Any = type(values[0])
    if cls in (OrderedDict, Counter) and not state.have_attributes(values):
        return Simplified(list(map(dict, map(cls.items, values))), ("subclass", "dict", "collections", cls.__name__))
    base, (module, name) = base_of(cls), classes.name_of(cls)
    contents, named = list(map(partial(_held, base), values)), (base.__name__, module, name)
    is_known_inside = state.native_base(cls) in (state.native_base(base), OrderedDict)
    if module is None:
        return _as_plain(values, contents)
    if is_known_inside and not state.have_attributes(values):
        return Simplified(contents, ("items", *named))
    with collector_resumed():
        if all(map(_constructor_makes, values, contents)):
            return Simplified(contents, ("subclass", *named))
    states = list(map(state.attributes, values))
    if not is_known_inside or records.refusal_of(columns.values_of(states), trial):
        return _as_plain(values, contents)
    both = [{"items": held, "attributes": found} for held, found in zip(contents, states, strict=True)]
    return Simplified(both, ("items and attributes", *named))


def _constructor_makes(value: Any, held: Any) -> bool:
    return state.rebuilds([value, state.attributes(value)], lambda: [made := type(value)(held), state.attributes(made)])


def _as_plain(values: Column, contents: Column) -> Simplified:
    """A quantity with a unit, for one, is not its bare number."""
    cls, base = type(values[0]), type(contents[0])
    if base not in state.CONTAINERS and cls.__eq__ is not base.__eq__:
        for value, held in zip(values, contents, strict=True):
            if (value == held) is not True:
                raise refusal.of_unknown_type(value)
    return Simplified(contents, None)


def restore_by_constructor(scope: Scope, base: str, module: str, name: str) -> Rebuild:
    rebuild = each(scope.find(module, name, if_loaded=base_named(base), has_equal=True))
    return rebuild if module == "collections" else collector_resumed()(rebuild)


def restore_items(scope: Scope, base: str, module: str, name: str) -> Rebuild:
    cls = scope.find(module, name, if_loaded=base_named(base), has_equal=True)
    return each(cls and partial(_with_held, cls, base_named(base)))


def restore_items_and_attributes(scope: Scope, base: str, module: str, name: str) -> Rebuild:
    cls = scope.find(module, name, if_loaded=base_named(base), has_equal=True)
    scope.is_within_object = True
    if cls is None:
        return each(itemgetter("items"))
    return each(
        lambda both: state.with_attributes(_with_held(cls, base_named(base), both["items"]), both["attributes"])
    )
