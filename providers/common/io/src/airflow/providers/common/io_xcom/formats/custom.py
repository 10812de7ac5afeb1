"""Users' own formats, which ``[xcom_files] formats`` names. A row chooses among them, and never names code."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pkgutil import resolve_name
from typing import Any, BinaryIO

from airflow.providers.common.io_xcom.errors import SettingError
from airflow.providers.common.io_xcom.formats import base
from airflow.providers.common.io_xcom.settings import settings

PREFIX = "custom "
_SETTING = "[xcom_files] formats"


@dataclass(frozen=True, kw_only=True)
class Format:
    """How to keep a type of your own in a file."""

    accepts: type | str | tuple[type | str, ...]
    """The classes whose instances it stores. A dotted name spares the tasks that have none the import."""
    extension: str
    """Such as ``".npz"``. A pull finds the format by it, so it must be unique and stay the same."""
    write: Callable[[Any, BinaryIO], object]
    """Writes a value to a stream, which cannot seek."""
    read: Callable[[BinaryIO], Any]
    """Returns the value from a stream that can seek, is verified, and closes afterwards."""


def configured() -> tuple[base.Codec, ...]:
    return _loaded(settings().formats)


def named(name: str) -> base.Codec:
    for entry in configured():
        if entry.name == name:
            return entry
    raise SettingError(
        f"This XCom is in your own format for {name.removeprefix(PREFIX)!r} files, and {_SETTING} names none"
        " with that extension here. Give this worker the setting of the one that pushed it."
    )


@cache
def _loaded(paths: tuple[str, ...]) -> tuple[base.Codec, ...]:
    by_name: dict[str, base.Codec] = {}
    for path in dict.fromkeys(paths):
        entry = _entry(path, _imported(path))
        if by_name.setdefault(entry.name, entry) is not entry:
            raise SettingError(f"{_SETTING} names two formats for {entry.extension!r}. Give {path} its own extension.")
    return tuple(by_name.values())


def _imported(path: str) -> Format:
    try:
        found = resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise SettingError(
            f"{_SETTING} names {path}, which cannot be imported: {error}. Install its module on every worker."
        ) from error
    if not isinstance(found, Format):
        raise SettingError(f"{_SETTING} names {path}, a {type(found).__name__}. Name an instance of Format.")
    return found


def _entry(path: str, own: Format) -> base.Codec:
    extension = "." + own.extension.strip().lower().removeprefix(".")
    if not re.fullmatch(r"(\.[a-z0-9_-]{1,32}){1,2}", extension):
        raise SettingError(f"{path} has the extension {own.extension!r}. Use letters and digits, as in '.npz'.")
    classes = own.accepts if isinstance(own.accepts, tuple | list) else (own.accepts,)
    if not all(isinstance(cls, type) or (isinstance(cls, str) and "." in cls) for cls in classes):
        raise SettingError(f"{path} accepts {own.accepts!r}. Give classes, or names such as 'scipy.sparse.sparray'.")
    tests = [base.instance_of(*cls.rsplit(".", 1)) for cls in classes if isinstance(cls, str)]
    loaded = tuple(cls for cls in classes if isinstance(cls, type))

    def write(value: Any, file: BinaryIO, _attach: object) -> base.Written:
        own.write(value, file)
        return base.Written()

    def read(source: base.Source) -> Any:
        with source.open() as file:
            return own.read(file)

    return base.Codec(
        name=PREFIX + extension,
        file_format="custom",
        extension=extension,
        write=write,
        read=read,
        accepts=lambda value: isinstance(value, loaded) or any(test(value) for test in tests),
    )
