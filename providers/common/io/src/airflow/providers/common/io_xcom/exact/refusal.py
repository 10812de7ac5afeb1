"""Refusing a part of a value, with its place and a remedy that fits its type."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping
from typing import Any

from airflow.providers.common.io_xcom.errors import UnstorableValueError
from airflow.providers.common.io_xcom.exact import places

_CONVERTERS = ("to_dict", "as_dict", "_asdict", "tolist", "to_pylist", "as_py")
_OWN_FORMAT = "name a Format for it in [xcom_files] formats"


class Refusal(Exception):
    """Raised from within a column, which does not know where its values came from. Its text follows the place."""

    def __init__(self, culprit: object, reason: str) -> None:
        super().__init__(reason)
        self.culprit = culprit

    def within(self, roots: Iterable[tuple[str, Any]]) -> UnstorableValueError:
        """Return the error for users, given the named values to search."""
        named = list(roots)
        somewhere = f"a part of {named[0][0]}" + (f" to {named[-1][0]}" if len(named) > 1 else "")
        place, reason = places.find([self.culprit], named).get(id(self.culprit), somewhere), str(self)
        return UnstorableValueError(place + reason if reason.startswith(("[", ".", ":")) else f"{place} {reason}")


def of_part(part: object, error: UnstorableValueError) -> Refusal:
    """A format calls what it was given ``value``, which here is only a part."""
    text = str(error)
    return Refusal(part, text.removeprefix("value").lstrip() if text.startswith("value") else f": {text}")


def of_unknown_type(value: object) -> Refusal:
    cls = type(value)
    return Refusal(value, f"is a {cls.__module__}.{cls.__qualname__}, which cannot be stored. {_remedy(value)}")


def _remedy(value: object) -> str:
    cls = type(value)
    if hasattr(cls, "get_secret_value"):
        return "It is a secret: leave it out, and read it from a connection or a variable where it is needed."
    if cls.__name__ in ("function", "method", "builtin_function_or_method", "partial") or isinstance(value, type):
        return "Push its name, or the result of calling it."
    if hasattr(cls, "close"):
        return "Read what is needed from it, and push that."
    if converter := next((name for name in _CONVERTERS if hasattr(cls, name)), None):
        return f"Push its {converter}(), or {_OWN_FORMAT}."
    if _is_from_a_library(cls) and cls.__module__.partition(".")[0] not in sys.stdlib_module_names:
        return f"Save it to a file and push store_file(path), or {_OWN_FORMAT}."
    if isinstance(value, Iterable):
        return f"Push {'dict' if isinstance(value, Mapping) else 'list'}(...) of it."
    if _is_from_a_library(cls):
        return "Convert it to text, a number, a list or a dict."
    return f"Make its class a dataclass, give it serialize() and deserialize(), or {_OWN_FORMAT}."


def _is_from_a_library(cls: type) -> bool:
    library = cls.__module__.partition(".")[0]
    return library in sys.stdlib_module_names or "-packages" in str(getattr(sys.modules.get(library), "__file__", ""))
