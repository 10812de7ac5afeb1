"""The files below a folder: of one that is to be stored, and of a stored one."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from airflow.providers.common.io_xcom.errors import UnstorableValueError
from airflow.providers.common.io_xcom.settings import Location
from airflow.providers.common.io_xcom.storage.connections import store_of

_MAX_DEPTH = 30


def names_below(fs: Any, folder: str, prefix: str = "") -> Iterator[str]:
    """Yield relative names. Links are followed, since fsspec's own walks would leave a linked folder out."""
    if prefix.count("/") > _MAX_DEPTH:
        raise UnstorableValueError(f"{folder} is over {_MAX_DEPTH} folders deep, or links to itself. Flatten it.")
    for entry in sorted(fs.ls(folder, detail=True), key=lambda entry: entry["name"]):
        path = entry["name"]
        name = path.rstrip("/").rpartition("/")[2]
        kind = fs.info(path)["type"] if entry["type"] not in ("file", "directory") else entry["type"]
        # Some stores list a folder's placeholder within it.
        if path.removesuffix("/").lstrip("/") == folder.strip("/"):
            continue
        if name in ("", ".", "..") or "//" in path or kind not in ("file", "directory"):
            raise UnstorableValueError(f"{path} is not an ordinary file or folder. Rename it, or move it away.")
        if kind == "directory":
            yield from names_below(fs, path, f"{prefix}{name}/")
        else:
            yield prefix + name


def first_difference(location: Location, sizes: dict[str, int]) -> str | None:
    """Compare a stored folder with the sizes that were written, in one listing."""
    try:
        found = {entry.name: entry.size for entry in store_of(location).files(location.url)}
    except FileNotFoundError:
        found = {}
    for name in sorted(sizes.keys() | found.keys()):
        if name not in found:
            return f"its file {name!r} is missing"
        if name not in sizes:
            return f"the file {name!r} was added to it"
        if found[name] != sizes[name]:
            return f"its file {name!r} has {found[name]:,} bytes, and {sizes[name]:,} were written"
    return None
