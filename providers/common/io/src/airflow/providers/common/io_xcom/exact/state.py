"""An object's whole state, read and written without running any of its own code."""

from __future__ import annotations

import pickle
from collections import OrderedDict, defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from operator import is_
from types import BuiltinFunctionType, MemberDescriptorType
from typing import Any
from uuid import UUID

CONTAINERS = (dict, list, tuple, set, frozenset, str, int, float)

# A note of ``typing``, and a hash that holds in one process only.
_NOT_STATE = ("__orig_class__", "_attrs_cached_hash")
_IMMUTABLE_TYPE_FLAG = 1 << 8


@cache
def _slots(cls: type) -> dict[str, MemberDescriptorType]:
    # A UUID's slots are its value.
    holders = (base for base in cls.__mro__[::-1] if "__slots__" in vars(base) and base is not UUID)
    members = (item for base in holders for item in vars(base).items())
    return {name: member for name, member in members if isinstance(member, MemberDescriptorType)}


@cache
def native_base(cls: type) -> type:
    """Return the ancestor, written in C, that holds whatever an instance has beside its attributes."""
    for base in cls.__mro__:
        is_native = base.__flags__ & _IMMUTABLE_TYPE_FLAG or isinstance(vars(base).get("__new__"), BuiltinFunctionType)
        if is_native and base.__basicsize__ > object.__basicsize__:
            return base
    return object


def attributes(value: Any) -> dict[str, Any]:
    cls: type = type(value)
    found = dict(vars(value)) if cls.__dictoffset__ else {}
    for name, slot in _slots(cls).items():
        with suppress(AttributeError):
            found[name] = slot.__get__(value)
    for name in _NOT_STATE:
        found.pop(name, None)
    return found


def have_attributes(values: list[Any]) -> bool:
    """Tell whether any of these instances of one class has some."""
    cls: type = type(values[0])
    return bool(_slots(cls) or (cls.__dictoffset__ and any(map(vars, values)))) and any(map(attributes, values))


def with_attributes(value: Any, found: dict[str, Any]) -> Any:
    cls: type = type(value)
    slots = _slots(cls)
    for name, item in found.items():
        if name in slots:
            slots[name].__set__(value, item)
        else:
            vars(value)[name] = item
    return value


def items(value: Any) -> Any:
    """Return what the instance of a container's subclass holds, as that container."""
    if isinstance(value, dict):
        return dict((OrderedDict if isinstance(value, OrderedDict) else dict).items(value))
    base: Any = next(base for base in CONTAINERS if isinstance(value, base))
    exactly = {str: str.__str__, int: int.__int__, float: float.__float__}.get(base)
    return exactly(value) if exactly else base(base.__iter__(value))


def rebuilds(value: Any, build: Callable[[], Any]) -> bool:
    """Tell whether the user's code in ``build`` gives an object with the value's whole state."""
    try:
        return _is_same(build(), value)
    except Exception:
        return False


def _is_same(one: Any, other: Any) -> bool:
    """Unlike ``==``, which a class may define as it likes, see every type and attribute."""
    if one is other or type(one) is not type(other):
        return one is other
    if type(one).__module__ == "sqlalchemy.orm.state":
        return True  # It ties a row to this process's session, and the row's data is in its fields.
    if isinstance(one, dict | list | tuple) or hasattr(one, "__pydantic_fields_set__") or is_record(type(one)):
        first, second = _parts(one), _parts(other)
        return len(first) == len(second) and (all(map(is_, first, second)) or all(map(_is_same, first, second)))
    if isinstance(one, str | int | float) and attributes(one) != attributes(other):
        return False
    return (one == other) is True or pickled(one) == pickled(other)


def _parts(value: Any) -> list[Any]:
    named = sorted(attributes(value).items(), key=lambda pair: pair[0])
    parts = [part for pair in named for part in pair]
    if isinstance(value, dict):
        held = items(value)
        return [*parts, *held, *held.values(), isinstance(value, defaultdict) and value.default_factory]
    return [*parts, *items(value)] if isinstance(value, list | tuple) else parts


def pickled(value: Any) -> bytes | None:
    """Only for comparing. What has no pickle, such as a lock or a client, is a resource and holds no data."""
    try:
        return pickle.dumps(value)
    except Exception:
        return None


def is_record(cls: type) -> bool:
    return hasattr(cls, "__dataclass_fields__") or hasattr(cls, "__attrs_attrs__")
