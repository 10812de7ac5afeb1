"""Finding a class again by its name, within Airflow's allow list."""

from __future__ import annotations

import sys
from functools import reduce
from importlib import import_module
from typing import Any

from airflow.providers.common.io_xcom import compat
from airflow.providers.common.io_xcom.exact.refusal import Refusal


def class_path(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"


def short_name(cls: type) -> str:
    """Return ``library.Class``, which stays the same when a release moves the class."""
    return f"{cls.__module__.partition('.')[0]}.{cls.__name__}"


def name_of(value: object) -> list[str]:
    """Return the module and name under which another task will find this value's class."""
    cls = type(value)
    if loaded(cls.__module__, cls.__qualname__) is None:
        raise Refusal(
            value,
            f"is a {cls.__qualname__}, a class that no other task can import. Define it at module level.",
        )
    return [cls.__module__, cls.__qualname__]


def loaded(module: str, name: str) -> Any:
    """Return the class if this process already has it, importing nothing."""
    found = reduce(lambda holder, part: getattr(holder, part, None), name.split("."), sys.modules.get(module))
    return found if isinstance(found, type) else None


def allowed(module: str, name: str) -> Any:
    if not compat.is_on_allow_list(f"{module}.{name}"):
        raise ImportError(
            f"This XCom holds a {module}.{name}, which is not on Airflow's allow list."
            " Add it to [core] allowed_deserialization_classes."
        )
    return reduce(getattr, name.split("."), import_module(module))


def subclass_of(base: type, module: str, name: str) -> Any:
    """An enum or container that the task has imported anyway needs no place on the allow list."""
    cls = loaded(module, name)
    return cls if cls and issubclass(cls, base) else allowed(module, name)
