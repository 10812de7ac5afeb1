"""Containers and objects that JSON lacks, as simpler values, and back."""

from __future__ import annotations

import dataclasses
import sys
from collections import defaultdict, namedtuple
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import cache
from itertools import repeat
from operator import attrgetter
from typing import Any, NamedTuple
from uuid import UUID

from airflow.providers.common.io_xcom import compat
from airflow.providers.common.io_xcom.exact import classes
from airflow.providers.common.io_xcom.exact.columns import Column
from airflow.providers.common.io_xcom.exact.refusal import Refusal
from airflow.providers.common.io_xcom.exact.scalars import Split

_BASES = (dict, list, tuple, set, frozenset, str, int, float)
_FACTORIES = (None, dict, list, set, str, int, float, bool)


class Simplified(NamedTuple):
    """Values that are still to be lowered, and the step that rebuilds the originals from them."""

    values: Column
    step: list[Any]


@cache
def simplifier_for(cls: Any) -> Callable[[Column], Simplified | Split]:
    library = cls.__module__.partition(".")[0]
    pydantic = sys.modules.get("pydantic")
    if cls in (tuple, set, frozenset):
        return _collections
    if cls is defaultdict:
        return _default_dicts
    if cls.__module__.startswith("airflow.providers.common.io_xcom."):
        return _refuse_our_own
    if issubclass(cls, Enum):
        return _enums
    if library == "numpy" and hasattr(cls, "item"):
        return _numpy_scalars
    if pydantic and issubclass(cls, pydantic.BaseModel):
        return models
    if issubclass(cls, tuple) and hasattr(cls, "_fields") and hasattr(cls, "_make"):
        return _named_tuples
    if library == "airflow" and cls.__name__ == "LazyXComSequence":
        return _mapped_results
    if hasattr(cls, "serialize"):
        return _self_serializing if hasattr(cls, "deserialize") else by_airflow
    if field_names(cls) is not None:
        return records
    return _subclasses if issubclass(cls, _BASES) else by_airflow


def _collections(values: Column) -> Simplified:
    return Simplified(list(map(list, values)), ["collection", type(values[0]).__name__])


def _default_dicts(values: Column) -> Simplified | Split:
    factories = [value.default_factory for value in values]
    if len(set(factories)) > 1:
        return Split(factories)
    if factories[0] not in _FACTORIES:
        raise Refusal(values[0], "is a defaultdict whose factory cannot be stored. Push dict(...) of it.")
    return Simplified(list(map(dict, values)), ["defaultdict", _FACTORIES.index(factories[0])])


def integer_keys(dicts: Column) -> Simplified:
    try:
        return Simplified([dict(zip(map(str, d), d.values(), strict=True)) for d in dicts], ["integer keys"])
    except ValueError:
        # Too many digits, which the pairs' own column will report.
        return pairs(dicts)


def pairs(dicts: Column) -> Simplified:
    """Keys of other or mixed types could collide as text."""
    return Simplified([list(map(list, d.items())) for d in dicts], ["pairs"])


def _mapped_results(values: Column) -> Simplified:
    """A mapped task's lazy output is a list to its reader, as with Airflow's own backend."""
    return Simplified([list(value[:]) for value in values], ["collection", "list"])


def _self_serializing(values: Column) -> Simplified:
    step = ["serialized", *classes.name_of(values[0]), getattr(type(values[0]), "__version__", 0)]
    return Simplified([value.serialize() for value in values], step)


def _restore_serialized(values: Column, module: str, name: str, version: int) -> Column:
    deserialize = classes.allowed(module, name).deserialize
    return [deserialize(data, version) for data in values]


def _refuse_our_own(values: Column) -> Simplified:
    raise Refusal(values[0], "is one of the backend's own objects. Push the value that it stands for.")


def _enums(values: Column) -> Simplified:
    return Simplified(list(map(attrgetter("_value_"), values)), ["enum", *classes.name_of(values[0])])


def _numpy_scalars(values: Column) -> Simplified:
    if values[0].dtype.kind not in "biufU" or values[0].dtype.name == "float128":
        raise Refusal(values[0], f"is a NumPy {values[0].dtype}, which JSON cannot hold. Convert it first.")
    return Simplified([value.item() for value in values], ["numpy", type(values[0]).__name__])


def _named_tuples(values: Column) -> Simplified:
    cls: Any = type(values[0])
    # Database hooks make a new row class for each query.
    module = cls.__module__ if classes.loaded(cls.__module__, cls.__qualname__) is cls else None
    name = cls.__qualname__ if module else cls.__name__
    rows = list(map(dict, map(zip, repeat(cls._fields), values)))
    return Simplified(rows, ["named tuple", module, name, list(cls._fields)])


def _subclasses(values: Column) -> Simplified:
    cls: Any = type(values[0])
    base: Any = next(base for base in _BASES if issubclass(cls, base))
    plain = list(map(str.__str__ if base is str else base, values))
    for value, simple in zip(values, plain, strict=True):
        if not _rebuilds(value, cls, simple, state=lambda found: getattr(found, "__dict__", None)):
            raise Refusal(
                value, f"is a {cls.__name__} that holds more than its items. Push {base.__name__}(...) of it."
            )
    return Simplified(plain, ["subclass", base.__name__, *classes.name_of(values[0])])


def _rebuilds(value: Any, build: Callable[[Any], Any], simple: Any, state: Callable[[Any], Any] = type) -> bool:
    try:
        rebuilt = build(simple)
        # NaN equals nothing, so it is compared as text.
        return bool((rebuilt == value or repr(rebuilt) == repr(value)) and state(rebuilt) == state(value))
    except Exception:
        return False


@cache
def field_names(cls: Any) -> dict[str, str | None] | None:
    """Map the fields of a dataclass or attrs class to their constructor arguments."""
    if dataclasses.is_dataclass(cls):
        return {f.name: f.name if f.init else None for f in dataclasses.fields(cls)}
    if attributes := getattr(cls, "__attrs_attrs__", None):
        return {a.name: a.alias if a.init else None for a in attributes if a.init or a.eq}
    return None


def records(values: Column) -> Simplified:
    cls: Any = type(values[0])
    names = field_names(cls) or {}
    fields = [{name: getattr(value, name) for name in names if hasattr(value, name)} for value in values]
    return Simplified(fields, ["record", *classes.name_of(values[0]), getattr(cls, "__version__", 0)])


def _restore_records(values: Column, module: str, name: str, version: int) -> Column:
    cls = classes.allowed(module, name)
    if version > getattr(cls, "__version__", 0):
        raise TypeError(f"This XCom holds version {version} of {module}.{name}, which is newer than the class.")
    arguments = field_names(cls) or {}

    def build(fields: dict[str, Any]) -> Any:
        record = cls(**{argument: fields[f] for f in fields if (argument := arguments.get(f, f))})
        # A converter or __post_init__ has already had its effect on the stored fields.
        for field, value in fields.items():
            object.__setattr__(record, field, value)
        return record

    return list(map(build, values))


def models(values: Column) -> Simplified:
    cls: Any = type(values[0])
    dumps = [_model_data(value.model_dump(by_alias=True, round_trip=True, warnings=False)) for value in values]
    for value, dump in zip(values, dumps, strict=True):
        if not _rebuilds(value, cls.model_validate, dump, state=_unseen):
            raise Refusal(
                value,
                f"is a {cls.__name__} that differs after model_dump and model_validate."
                " Look for secret, excluded, private or subclassed fields, or push its model_dump().",
            )
    return Simplified(dumps, ["model", *classes.name_of(values[0])])


def _unseen(value: Any) -> Any:
    """Return what neither ``==`` nor ``repr`` is sure to tell of a model: types, and hidden values."""
    if isinstance(value, sys.modules["pydantic"].BaseModel):
        shown = {name for name, _ in value.__repr_args__()}
        fields = [_unseen(item) if name in shown else item for name, item in value]
        return type(value), value.__pydantic_private__, fields
    if isinstance(value, dict | list | tuple):
        return type(value), list(map(_unseen, value.items() if isinstance(value, dict) else value))
    return value if hasattr(value, "get_secret_value") else type(value)


_MODEL_LEAVES = {type(None), bool, int, float, str, bytes, Decimal, datetime, date, time, timedelta, UUID}


def _model_data(value: Any) -> Any:
    """Keep the types that SQL knows. Validation rebuilds the rest from their JSON form."""
    cls: Any = type(value)
    if cls in _MODEL_LEAVES or cls.__module__ in ("pendulum.datetime", "pendulum.date"):
        return value
    if cls is dict:
        return {_model_data(key): _model_data(item) for key, item in value.items()}
    if cls in (list, tuple, set, frozenset):
        return cls(map(_model_data, value))
    from pydantic_core import to_jsonable_python

    return to_jsonable_python(value, serialize_unknown=True)


def by_airflow(values: Column) -> Simplified:
    rows = []
    for value in values:
        try:
            rows.append(compat.serde().serialize(value))
        except (TypeError, AttributeError) as error:
            raise Refusal(
                value,
                f"is a {classes.class_path(type(value))}, which cannot be stored. Convert it to a built-in"
                " type, a dataclass, or a class with serialize() and deserialize().",
            ) from error
    return Simplified(rows, ["airflow"])


def as_airflow_keeps(value: Any) -> Column | None:
    """Return what Airflow would store of an object that it rebuilds exactly, or None if it would not."""
    cls: Any = type(value)
    simplify = simplifier_for(cls)
    if classes.loaded(cls.__module__, cls.__qualname__) is None or "." in cls.__qualname__:
        return None
    if simplify is models and compat.SERIALIZES_MODELS:
        with suppress(ValueError):
            dump = value.model_dump(mode="json", warnings=False)
            return [dump] if _rebuilds(value, cls.model_validate, dump, state=_unseen) and _are_flat(value) else None
    # Airflow encodes the objects within this data only if it is a dict.
    if simplify is _self_serializing and (type(data := value.serialize()) is dict or _is_flat(data)):
        return [data]
    if simplify is records:
        arguments = field_names(cls) or {}
        fields = {name: getattr(value, name, None) for name in arguments}
        # Airflow flattens nested dataclasses to dicts, and rebuilds through the constructor alone.
        if _are_flat(fields.items()) and _rebuilds(value, lambda f: cls(**f), fields, state=repr):
            return [fields]
    return None


def _are_flat(fields: Iterable[tuple[str, Any]]) -> bool:
    return all(_is_flat(value) for _, value in fields)


def _is_flat(value: Any) -> bool:
    items = value.values() if type(value) is dict else value if type(value) is list else [value]
    return set(map(type, items)) <= {type(None), bool, int, float, str}


def _builder(find: Callable[..., Callable[[Any], Any]]) -> Callable[..., Column]:
    return lambda values, *arguments: list(map(find(*arguments), values))


def _builtin(name: str) -> Any:
    return {base.__name__: base for base in _BASES}[name]


def _named_tuple(module: str | None, name: str, fields: list[str]) -> Any:
    cls: Any = classes.subclass_of(tuple, module, name) if module else _stand_in(name, tuple(fields))
    return cls._make


@cache
def _stand_in(name: str, fields: tuple[str, ...]) -> Any:
    return namedtuple(name, fields, rename=True, module="collections")


def _numpy_scalar(name: str) -> Any:
    import numpy

    return numpy.dtype(name).type


RESTORE: dict[str, Callable[..., Column]] = {
    "collection": _builder(_builtin),
    "defaultdict": lambda values, factory: [defaultdict(_FACTORIES[factory], value) for value in values],
    "integer keys": lambda values: [dict(zip(map(int, d), d.values(), strict=True)) for d in values],
    "pairs": _builder(lambda: dict),
    "enum": _builder(lambda module, name: classes.subclass_of(Enum, module, name)),
    "numpy": _builder(_numpy_scalar),
    "namedtuple": _builder(_named_tuple),
    "named tuple": lambda values, *cls: list(map(_named_tuple(*cls), map(dict.values, values))),
    "subclass": _builder(lambda base, module, name: classes.subclass_of(_builtin(base), module, name)),
    "record": _restore_records,
    "serialized": _restore_serialized,
    "model": _builder(lambda module, name: classes.allowed(module, name).model_validate),
    "airflow": _builder(lambda: compat.serde().deserialize),
}
