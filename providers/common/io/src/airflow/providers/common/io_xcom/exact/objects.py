"""Containers and objects that JSON lacks, as simpler values, and back."""

from __future__ import annotations

from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from datetime import timedelta
from decimal import Decimal
from enum import Enum
from functools import cache, partial
from importlib import import_module
from operator import attrgetter
from typing import Any, cast

from airflow.providers.common.io_xcom import compat
from airflow.providers.common.io_xcom.compat import rebuilding, serialization
from airflow.providers.common.io_xcom.exact import arrays, classes, models, records, refusal, state, subclasses
from airflow.providers.common.io_xcom.exact.classes import Scope
from airflow.providers.common.io_xcom.exact.collector import collector_resumed
from airflow.providers.common.io_xcom.exact.columns import Column
from airflow.providers.common.io_xcom.exact.refusal import Refusal
from airflow.providers.common.io_xcom.exact.scalars import Split
from airflow.providers.common.io_xcom.exact.simplified import Rebuild, Simplified, Simplifier, Trial, each

# These need no place on the allow list. Files hold their positions, so new ones go last.
_FACTORIES = (
    *(None, dict, list, set, str, int, float, bool),
    *(tuple, frozenset, bytes, bytearray, Decimal, timedelta, Counter, OrderedDict, defaultdict, deque),
)
# The classes of these modules are rebuilt from their text.
_TEXT_MODULES = ("pathlib", "pathlib._local", "ipaddress", "fractions", "pydantic.networks")
# These are rebuilt from their constructor's arguments, in this order.
_ARGUMENTS: dict[str, Callable[[Any], dict[str, Any]]] = {
    "builtins.complex": lambda value: {"real": value.real, "imag": value.imag},
    "builtins.range": lambda value: {"start": value.start, "stop": value.stop, "step": value.step},
    "collections.deque": lambda value: {"items": list(value), "maxlen": value.maxlen},
    "pandas.Interval": lambda value: {"left": value.left, "right": value.right, "closed": value.closed},
    "pandas.Period": lambda value: {"period": str(value), "freq": value.freqstr},
    "pendulum.Interval": lambda value: {"start": value.start, "end": value.end},
}


@cache
def simplifier_for(cls: Any) -> Simplifier:
    ancestors = set(map(classes.short_name, cls.__mro__))
    if cls in (tuple, set, frozenset, type({}.values())):
        return _collections
    if cls is defaultdict:
        return _default_dicts
    if cls.__module__ in _TEXT_MODULES and hasattr(import_module(cls.__module__.partition(".")[0]), cls.__name__):
        return _as_text
    if classes.short_name(cls) in _ARGUMENTS:
        return _as_arguments
    if serialization.is_mapped_results(cls):
        return _mapped_results
    if cls.__module__.startswith("airflow.providers.common.io_xcom."):
        return _refuse_our_own
    if issubclass(cls, Enum):
        return _enums
    if "numpy.generic" in ancestors:
        return _numpy_scalars
    if "pyarrow.Scalar" in ancestors:
        return _arrow_scalars
    if f"{cls.__module__}.{cls.__name__}" in arrays.CLASSES:
        return _arrays
    if hasattr(cls, "__pydantic_fields_set__"):
        return models.models
    if issubclass(cls, tuple) and hasattr(cls, "_fields") and hasattr(cls, "_make"):
        return _named_tuples
    if issubclass(cls, state.CONTAINERS):
        return subclasses.simplify
    if hasattr(cls, "serialize") and hasattr(cls, "deserialize"):
        return _self_serializing
    if state.is_record(cls):
        return records.records
    return subclasses.simplify if subclasses.base_of(cls) else _by_airflow


def _collections(values: Column, _: Trial) -> Simplified:
    return Simplified(list(map(list, values)), ("collection", type(values[0]).__name__))


def _restore_collections(_: Scope, name: str) -> Rebuild:
    # Arrow takes this one view of a dict as a cell, so the stock backend does too.
    return each(
        (lambda items: dict(enumerate(items)).values()) if name == "dict_values" else subclasses.base_named(name)
    )


def _default_dicts(values: Column, _: Trial) -> Simplified | Split:
    factories = [value.default_factory for value in values]
    steps = {
        id(factory): _factory_step(factory) for factory in {id(factory): factory for factory in factories}.values()
    }
    if len(set(steps.values())) > 1:
        return Split([steps[id(factory)] for factory in factories])
    return Simplified(list(map(dict, values)), steps[id(factories[0])])


def _factory_step(factory: Any) -> Any:
    if factory in _FACTORIES:
        return ("defaultdict", _FACTORIES.index(factory))
    module, name = classes.name_of(factory)
    return ("defaultdict of", module, name) if module and classes.loaded(module, name) is factory else None


def _restore_default_dicts(scope: Scope, module: str, name: str) -> Rebuild:
    # Airflow allows its own classes by default, and that must not let a row name any of its functions.
    factory = None if module.partition(".")[0] == "airflow" else scope.find(module, name, has_equal=True)
    return each(factory and partial(defaultdict, factory))


def integer_keys(dicts: Column) -> Simplified:
    try:
        return Simplified([dict(zip(map(str, d), d.values(), strict=True)) for d in dicts], ("integer keys",))
    except ValueError:
        # Too many digits, which the pairs' own column will report.
        return pairs(dicts)


def pairs(dicts: Column) -> Simplified:
    """Keys of other or mixed types could collide as text."""
    return Simplified([list(map(list, d.items())) for d in dicts], ("pairs",))


def _as_text(values: Column, _: Trial) -> Simplified:
    cls, texts = type(values[0]), list(map(str, values))
    _require_rebuilt(values[0], texts[0])
    return Simplified(texts, ("text", classes.short_name(cls)))


def _as_arguments(values: Column, _: Trial) -> Simplified:
    name = classes.short_name(type(values[0]))
    arguments = list(map(_ARGUMENTS[name], values))
    for value, named in zip(values, arguments, strict=True):
        _require_rebuilt(value, *named.values())
    return Simplified(arguments, ("arguments", name))


def _require_rebuilt(value: Any, *arguments: Any) -> None:
    if not state.rebuilds(value, lambda: type(value)(*arguments)):
        raise refusal.of_unknown_type(value)


def _library_class(short_name: str) -> Any:
    library, _, name = short_name.partition(".")
    if short_name in _ARGUMENTS or library in (module.partition(".")[0] for module in _TEXT_MODULES):
        cls = getattr(import_module(library), name)
        if isinstance(cls, type) and (short_name in _ARGUMENTS or cls.__module__ in _TEXT_MODULES):
            return cls
    raise ImportError(f"This XCom holds a {short_name}, which this release cannot build.")


def _restore_from_arguments(_: Scope, short_name: str) -> Rebuild:
    cls = _library_class(short_name)
    return each(lambda arguments: cls(*arguments.values()))


@collector_resumed()
def _mapped_results(values: Column, _: Trial) -> Simplified:
    """A mapped task's lazy output is a list to its reader, as with Airflow's own backend."""
    return Simplified([list(value[:]) for value in values], None)


@collector_resumed()
def _self_serializing(values: Column, _: Trial) -> Simplified:
    cls = type(values[0])
    step = ("serialized", *classes.name_of(cls), serialization.version_of(cls))
    return Simplified([value.serialize() for value in values], step)


def _restore_serialized(scope: Scope, module: str | None, name: str, version: int) -> Rebuild:
    # Airflow tags these at any depth, so one that is not allowed is an error at any depth.
    cls = scope.find(module, name) or (classes.allowed(module, name) if module else None)
    return collector_resumed()(each(cls and (lambda data: cls.deserialize(data, version))))


def _refuse_our_own(values: Column, _: Trial) -> Simplified:
    raise Refusal(values[0], "is one of the backend's own objects. Push the value that it stands for.")


def _enums(values: Column, _: Trial) -> Simplified:
    cls = type(values[0])
    (module, name), has_equal = classes.name_of(cls), issubclass(cls, str | int | float)
    if module is None and not has_equal:
        raise Refusal(values[0], f"is a {name}, which no other task can import. Define it at module level.")
    return Simplified(list(map(attrgetter("_value_"), values)), ("enum", module, name, has_equal))


def _restore_enums(scope: Scope, module: str | None, name: str, has_equal: bool = False) -> Rebuild:
    return each(scope.find(module, name, if_loaded=Enum, has_equal=has_equal))


def _numpy_scalars(values: Column, _: Trial) -> Simplified:
    dtype = values[0].dtype
    if dtype.kind not in "biufcSU" or dtype.char in "gG":
        raise Refusal(values[0], f"is a NumPy {dtype}, which JSON cannot hold. Push an array of it.")
    # ``item`` drops the NULs at the end of text.
    plain: Any = {"U": str.__str__, "S": bytes.__bytes__}.get(dtype.kind, dtype.type.item)
    return Simplified(list(map(plain, values)), ("numpy", dtype.type.__name__))


def _arrow_scalars(values: Column, _: Trial) -> Simplified | Split:
    if len(set(kinds := [value.type for value in values])) > 1:
        return Split(kinds)
    pa, plain = import_module("pyarrow"), []
    for value in values:
        with suppress(pa.ArrowException, ValueError, OverflowError):
            # One that holds a NaN equals nothing.
            if pa.scalar(held := value.as_py(), kinds[0]).equals(value) or not value.equals(value):
                plain.append(held)
                continue
        raise Refusal(value, f"is an Arrow scalar of {kinds[0]} that no Python value holds. Cast it to text.")
    return Simplified(plain, ("arrow scalar", pa.schema([("", kinds[0])]).serialize().hex().decode()))


def _restore_arrow_scalars(_: Scope, schema: str) -> Rebuild:
    pa = import_module("pyarrow")
    return each(partial(pa.scalar, type=pa.ipc.read_schema(pa.py_buffer(bytes.fromhex(schema))).types[0]))


def _arrays(values: Column, _: Trial) -> Simplified:
    lists, step = arrays.lower(values)
    return Simplified(lists, tuple(step))


def _named_tuples(values: Column, trial: Trial) -> Simplified:
    cls: Any = type(values[0])
    # Database hooks make a new row class for each query.
    module = cls.__module__ if classes.loaded(cls.__module__, cls.__qualname__) is cls else None
    names = tuple(cls._fields)
    # Other tuple classes have these names too, and keep none of a named tuple's promises.
    is_regular = set(map(len, values)) == {len(set(names))} and all(map(str.isidentifier, names))
    if not is_regular or (module and state.have_attributes(values)):
        return subclasses.simplify(values, trial)
    return Simplified(values, ("named tuple", module, cls.__qualname__ if module else cls.__name__, list(names)), names)


def _named_tuple_maker(scope: Scope, module: str | None, name: str, fields: list[str]) -> Callable[[Any], Any]:
    cls = scope.find(module, name, if_loaded=tuple, has_equal=True)
    if list(getattr(cls, "_fields", ())) != fields or cls is None:
        cls = _stand_in(name.rpartition(".")[2], tuple(fields))
    return partial(tuple.__new__, cls)


@cache
def _stand_in(name: str, fields: tuple[str, ...]) -> Any:
    name = name if name.isidentifier() else "Row"
    cls: Any = cast("Any", namedtuple)(name, fields, rename=True, module="collections")
    # No other interpreter can import this class, so it gets a plain tuple. A copy keeps the names.
    cls.__reduce__ = lambda row: (tuple, (tuple(row),))
    cls.__copy__, cls.__deepcopy__ = lambda row: row, lambda row, memo: cls._make(deepcopy(tuple(row), memo))
    return cls


def _restore_named_tuples(scope: Scope, *cls: Any) -> Rebuild:
    make = _named_tuple_maker(scope, *cls)
    return lambda rows: list(map(make, map(dict.values, rows)))


@collector_resumed()
def _by_airflow(values: Column, _: Trial) -> Simplified:
    rows = []
    for value in values:
        try:
            rows.append(compat.serde().serialize(value))
        except (TypeError, AttributeError) as error:
            raise refusal.of_unknown_type(value) from error
    return Simplified(rows, ("airflow",))


def as_airflow_keeps(value: Any) -> Column | None:
    """Return what Airflow would store of an object that it rebuilds exactly, or None if it would not."""
    cls: Any = type(value)
    simplify, (module, name) = simplifier_for(cls), classes.name_of(cls)
    if module is None or "." in name:
        return None
    if simplify is _self_serializing:
        # Airflow encodes the objects within this data only if it is a dict.
        return [data] if type(data := value.serialize()) is dict or _is_flat(data) else None
    if simplify is models.models and compat.SERIALIZES_MODELS and all(_is_flat(item) for _, item in value):
        return None if (dump := models.dump_if_all_there_is(value)) is None else [dump]
    if simplify is records.records and not hasattr(cls, "serialize"):
        # Airflow flattens nested dataclasses to dicts.
        fields = records.fields_if_all_there_is(value)
        return [fields] if fields is not None and all(map(_is_flat, fields.values())) else None
    return None


def _is_flat(value: Any) -> bool:
    items = value.values() if type(value) is dict else value if type(value) is list else [value]
    return set(map(type, items)) <= {type(None), bool, int, float, str}


RESTORE: dict[str, Callable[..., Rebuild]] = {
    "collection": _restore_collections,
    "integer keys": lambda _: each(lambda d: dict(zip(map(int, d), d.values(), strict=True))),
    "pairs": lambda _: each(dict),
    "defaultdict": lambda _, factory: each(partial(defaultdict, _FACTORIES[factory])),
    "defaultdict of": _restore_default_dicts,
    "text": lambda _, short_name: each(_library_class(short_name)),
    "arguments": _restore_from_arguments,
    "enum": _restore_enums,
    "numpy": lambda _, name: each(import_module("numpy").dtype(name).type),
    "arrow scalar": _restore_arrow_scalars,
    "arrays": lambda _, *arguments: lambda lists: arrays.restore(lists, *arguments),
    "named tuple": _restore_named_tuples,
    "items": subclasses.restore_items,
    "items and attributes": subclasses.restore_items_and_attributes,
    "subclass": subclasses.restore_by_constructor,
    "record": records.restore_records,
    "model state": models.restore,
    "serialized": _restore_serialized,
    "airflow": lambda _: collector_resumed()(each(rebuilding.rebuilt)),
    # Only format version 1 has these.
    "namedtuple": lambda *arguments: each(_named_tuple_maker(*arguments)),
    "model": lambda _, *name: collector_resumed()(each(classes.allowed(*name).model_validate)),
}
