"""Finding a class again by its name, within Airflow's allow list."""

from __future__ import annotations

import sys
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, reduce
from importlib import import_module
from typing import Any, get_args, get_origin, get_type_hints

from airflow.providers.common.io_xcom.compat import serialization
from airflow.providers.common.io_xcom.exact import state
from airflow.providers.common.io_xcom.exact.collector import collector_resumed

# A module and a qualified name. The module is None if no other task can import the class.
Name = tuple[str | None, str]


def short_name(cls: type) -> str:
    """Return ``library.Class``, which stays the same when a release moves the class."""
    return f"{cls.__module__.partition('.')[0]}.{cls.__name__}"


def name_of(cls: Any) -> Name:
    module, name = getattr(cls, "__module__", None), getattr(cls, "__qualname__", "")
    return module if module and loaded(module, name) is not None else None, name


def loaded(module: str, name: str) -> Any:
    """Return what has this name if this process already has it, importing nothing."""
    return reduce(lambda holder, part: getattr(holder, part, None), name.split("."), sys.modules.get(module))


def allowed(module: str, name: str) -> Any:
    if not serialization.is_on_allow_list(f"{module}.{name}"):
        raise ImportError(
            f"This XCom holds a {module}.{name}, which is not on Airflow's allow list."
            " Add it to [core] allowed_deserialization_classes."
        )
    if module not in sys.modules:
        with collector_resumed():
            import_module(module)
    found = loaded(module, name)
    # A dotted name could lead through an allowed module to anything that it has imported.
    own_module = getattr(found, "__module__", None)
    if not serialization.is_on_allow_list(f"{own_module}.{getattr(found, '__qualname__', '')}"):
        raise ImportError(f"This XCom holds a {module}.{name}, and that module defines no such class.")
    return found


@dataclass
class Scope:
    """Which classes a pull may build at one place in a value."""

    declared: frozenset[type] = field(default_factory=frozenset)
    """An allowed Pydantic model vouches for the classes that its fields name."""
    is_within_object: bool = False
    """Airflow gives plain data for the objects within another, so a class that is not allowed is no error there."""

    def find(self, module: str | None, name: str, *, if_loaded: type | None = None, has_equal: bool = False) -> Any:
        """Return the class, or None if plain data is to stand in.

        A subclass of ``if_loaded`` that the task has imported anyway needs no place on the allow list.
        ``has_equal`` says that the plain data equals the object.
        """
        if module is None:
            cls = next((cls for cls in self.declared if cls.__qualname__ == name), None)
        elif not self._trusts(cls := loaded(module, name), if_loaded):
            try:
                cls = allowed(module, name)
                if if_loaded and not self._trusts(cls, if_loaded):
                    raise ImportError(f"This XCom holds a {module}.{name}, which is no {if_loaded.__name__} here.")
            except ImportError:
                if not (has_equal or self.is_within_object):
                    raise
                cls = None
        return cls

    def _trusts(self, cls: Any, if_loaded: type | None) -> bool:
        return isinstance(cls, type) and any(base is if_loaded or base in self.declared for base in cls.__mro__)


@cache
def declared_by(model: type) -> frozenset[type]:
    """Return the classes that a model's fields name, at any depth, but for those that name a whole kind."""
    found: set[type] = set()
    waiting: list[Any] = [model]
    aliases: set[int] = set()
    while waiting:
        hint = waiting.pop()
        waiting += filter(None, (*get_args(hint), get_origin(hint)))
        if type(hint).__name__ == "TypeAliasType" and id(hint) not in aliases:
            aliases.add(id(hint))
            waiting.append(hint.__value__)
        if not isinstance(hint, type) or hint in found or hint.__module__ in ("builtins", "typing", "pydantic.main"):
            continue
        found.add(hint)
        if hasattr(hint, "__pydantic_fields_set__"):
            waiting += (entry.annotation for entry in hint.model_fields.values())  # type: ignore[attr-defined]
        elif state.is_record(hint) or issubclass(hint, dict | tuple):
            with suppress(NameError):
                waiting += get_type_hints(hint).values()
    return frozenset(cls for cls in found if cls.__module__ not in ("abc", "collections.abc"))
