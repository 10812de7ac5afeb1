"""Pydantic models: their whole state as simpler values, and back.

Validation has had its effect already, so a pull sets the state directly. Only a model with a field that just
Pydantic can write goes through its dump, and is validated again.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

from airflow.providers.common.io_xcom.exact import classes, columns, state
from airflow.providers.common.io_xcom.exact.classes import Scope
from airflow.providers.common.io_xcom.exact.collector import collector_resumed
from airflow.providers.common.io_xcom.exact.columns import Column
from airflow.providers.common.io_xcom.exact.refusal import Refusal
from airflow.providers.common.io_xcom.exact.simplified import Rebuild, Simplified, Trial


class _Layout(NamedTuple):
    """Which names of a model's state were set explicitly, are extra, and are private."""

    explicit: Sequence[str]
    extra: Sequence[str] | None
    private: Sequence[str] | None


def models(values: Column, trial: Trial) -> Simplified:
    cls: Any = type(values[0])
    layouts, states = list(map(_layout, values)), list(map(_state, values))
    if refusal := trial(states):
        states = [_checked_dump(value, layout, refusal) for value, layout in zip(values, layouts, strict=True)]
    module, name = classes.name_of(cls)
    # ``Page[int]`` has no name to import, and its instances equal those of ``Page``.
    if module is None and (origin := cls.__pydantic_generic_metadata__["origin"]):
        module, name = classes.name_of(origin)
    distinct = list(dict.fromkeys(layouts))
    marks = columns.marks_for(layouts, distinct)
    return Simplified(states, ("model state", module, name, list(cls.model_fields), bool(refusal), distinct, marks))


def _layout(value: Any) -> _Layout:
    extra, private = (
        None if held is None else tuple(held) for held in (value.__pydantic_extra__, value.__pydantic_private__)
    )
    return _Layout(tuple(sorted(value.__pydantic_fields_set__)), extra, private)


def _state(value: Any) -> Any:
    if _is_bare_root(value, value.__pydantic_private__):
        return value.root
    fields = dict(vars(value))
    for name in fields.keys() - value.__pydantic_fields__.keys():
        if isinstance(getattr(type(value), name, None), cached_property):
            del fields[name]
    for more in filter(None, (value.__pydantic_extra__, value.__pydantic_private__)):
        if clashes := fields.keys() & more.keys():
            raise Refusal(value, f"has both a field and an extra value named {clashes.pop()!r}. Remove one.")
        fields |= more
    return fields


def _is_bare_root(model: Any, private: object) -> bool:
    return bool(model.__pydantic_root_model__ and not private)


@collector_resumed()
def _checked_dump(value: Any, layout: _Layout, refusal: Refusal) -> Any:
    # Leaving out what is unset keeps it so in nested models, but makes new values with default factories.
    for exclude_unset in (False, True):
        try:
            dump = value.model_dump(
                mode="json", by_alias=False, round_trip=True, exclude_unset=exclude_unset, warnings=False
            )
        except (ValueError, TypeError):
            break
        if state.rebuilds(value, partial(_validated, type(value), dump, layout)):
            return dump
    raise refusal


def _validated(cls: Any, data: Any, layout: _Layout) -> Any:
    private = {name: data[name] for name in layout.private or () if type(data) is dict and name in data}
    public = {name: item for name, item in data.items() if name not in private} if private else data
    model = cls.model_validate(public, by_alias=False, by_name=True)
    if private:
        model.__pydantic_private__.update(private)
    return state.with_attributes(model, {"__pydantic_fields_set__": set(layout.explicit)})


def _assembled(cls: Any, data: Any, layout: _Layout) -> Any:
    fields = {"root": data} if _is_bare_root(cls, layout.private) else data
    extra, private = (None if names is None else {name: fields.pop(name) for name in names} for names in layout[1:])
    slots = {
        "__pydantic_fields_set__": set(layout.explicit),
        "__pydantic_extra__": extra,
        "__pydantic_private__": private,
    }
    model = object.__new__(cls)
    for name, item in slots.items():
        if item is not None or not cls.__pydantic_root_model__:
            object.__setattr__(model, name, item)
    vars(model).update(fields)
    return model


def restore(
    scope: Scope, module: str | None, name: str, declared: list[str], is_dump: bool, distinct: list[Any], marks: str
) -> Rebuild:
    cls = scope.find(module, name)
    scope.is_within_object = True
    if cls is None:
        return lambda values: values
    scope.declared |= classes.declared_by(cls)
    layouts = {columns.mark(number): _Layout(*layout) for number, layout in enumerate(distinct)}

    def rebuild(values: Column) -> Column:
        pairs = zip(values, map(layouts.__getitem__, marks), strict=True)
        if not (is_dump or declared != list(cls.model_fields)):
            return [_assembled(cls, *pair) for pair in pairs]
        with collector_resumed():
            return [_validated(cls, *pair) for pair in pairs]

    return rebuild


def dump_if_all_there_is(value: Any) -> Any:
    """Return the dump that Airflow would store, if validating it gives the whole model."""
    try:
        dump = value.model_dump(mode="json", warnings=False)
    except (ValueError, TypeError):
        return None
    return dump if state.rebuilds(value, lambda: type(value).model_validate(dump)) else None
