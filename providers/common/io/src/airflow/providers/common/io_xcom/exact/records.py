"""Dataclasses and attrs classes: their whole state as simpler values, and back.

A pull sets the state on a new instance and runs no constructor, which has had its effect already. Only an
attribute that cannot be stored, such as a lock or a logger, is left for the constructor to make again.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any

from airflow.providers.common.io_xcom.compat import serialization
from airflow.providers.common.io_xcom.exact import classes, state
from airflow.providers.common.io_xcom.exact.classes import Scope
from airflow.providers.common.io_xcom.exact.collector import collector_resumed
from airflow.providers.common.io_xcom.exact.columns import Column
from airflow.providers.common.io_xcom.exact.refusal import Refusal
from airflow.providers.common.io_xcom.exact.simplified import Rebuild, Simplified, Trial, each


@cache
def arguments_of(cls: Any) -> dict[str, str | None]:
    """Map the declared fields to their constructor arguments."""
    if dataclasses.is_dataclass(cls):
        return {f.name: f.name if f.init else None for f in dataclasses.fields(cls)}
    return {a.name: a.alias if a.init else None for a in cls.__attrs_attrs__}


def _construct(cls: Any, fields: dict[str, Any]) -> Any:
    return cls(
        **{argument: fields[name] for name, argument in arguments_of(cls).items() if argument and name in fields}
    )


def records(values: Column, trial: Trial) -> Simplified:
    cls: Any = type(values[0])
    arguments, base = arguments_of(cls), state.native_base(cls)
    if hasattr(base, "__len__"):
        raise Refusal(values[0], f"is a {base.__name__} with fields, and its items would be lost. Make them a field.")
    states = [_fields_first(value, arguments) for value in values]
    constructs = base is not object
    for name in [name for name in set().union(*states) if not arguments.get(name)]:
        if refusal := refusal_of([found[name] for found in states if name in found], trial):
            is_cached = isinstance(getattr(cls, name, None), cached_property)
            constructs |= not is_cached
            for value, found in zip(values, states, strict=True):
                if name in found and not (is_cached or _constructor_makes(value, name)):
                    raise refusal
                found.pop(name, None)
    version = serialization.version_of(cls)
    return Simplified(states, ("record", *classes.name_of(cls), version, list(arguments), constructs))


def refusal_of(attributes: Column, trial: Trial) -> Refusal | None:
    """Nobody asked for an iterator among the attributes to be run, and a counter would never end."""
    if running := [item for item in attributes if isinstance(item, Iterator)]:
        return Refusal(running[0], "is an iterator or a file in use. Delete the attribute, or make it a list.")
    return trial(attributes)


def _fields_first(value: Any, arguments: dict[str, str | None]) -> dict[str, Any]:
    found = state.attributes(value)
    if list(found) == list(arguments):
        return found
    # A field may be a default on the class, or a property.
    return {
        name: found[name] if name in found else getattr(value, name) for name in arguments if hasattr(value, name)
    } | found


@collector_resumed()
def _constructor_makes(value: Any, name: str) -> bool:
    cls: Any = type(value)
    fields = _fields_first(value, arguments_of(cls))
    return state.rebuilds(fields[name], lambda: getattr(_construct(cls, fields), name))


def restore_records(
    scope: Scope,
    module: str | None,
    name: str,
    version: int,
    declared: list[str] | None = None,
    constructs: bool = True,
) -> Rebuild:
    cls = scope.find(module, name)
    scope.is_within_object = True
    if cls is None:
        return each(lambda found: {key: found[key] for key in declared or found if key in found})
    if version > serialization.version_of(cls):
        raise TypeError(f"This XCom holds version {version} of {module}.{name}, which is newer than the class.")
    # A class that has changed since the push needs its defaults.
    if constructs or declared != list(arguments_of(cls)):
        return collector_resumed()(each(lambda found: state.with_attributes(_construct(cls, found), found)))
    return each(lambda found: state.with_attributes(object.__new__(cls), found))


def fields_if_all_there_is(value: Any) -> dict[str, Any] | None:
    """Return the fields, if passing them to the constructor by name gives the whole object."""
    cls: Any = type(value)
    fields = state.attributes(value)
    is_whole = fields.keys() == arguments_of(cls).keys() and state.rebuilds(value, lambda: cls(**fields))
    return fields if is_whole else None
