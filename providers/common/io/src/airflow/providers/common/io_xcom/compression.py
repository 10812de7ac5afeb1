"""The compressions that JSON files can have."""

from __future__ import annotations

from importlib.util import find_spec
from typing import Any, BinaryIO, Literal, cast

from airflow.providers.common.io_xcom.errors import SettingError

SUFFIXES = {"gzip": "gz", "zstd": "zst", "bz2": "bz2", "xz": "xz", "lzma": "lzma", "lz4": "lz4", "zip": "zip"}
BY_SUFFIX = {suffix: name for name, suffix in SUFFIXES.items()}
_SPELLINGS = {name: name for name in SUFFIXES} | BY_SUFFIX | {"zstandard": "zstd", "bzip2": "bz2"}
_LIBRARIES = {"zstd": ("zstandard", "'airflow-provider-xcom-files[zstd]'"), "lz4": ("lz4", "lz4")}


def from_setting(text: str) -> str | None:
    spelling = text.lower().lstrip(".")
    if spelling in ("", "none", "off", "false", "no"):
        return None
    if spelling not in _SPELLINGS:
        raise SettingError(
            f"[common.io] xcom_objectstorage_compression is {text!r}."
            f" Choose one of {', '.join(SUFFIXES)}, or leave it empty."
        )
    _require_library(_SPELLINGS[spelling])
    return _SPELLINGS[spelling]


def extension_of(name: str | None) -> str:
    return f".{SUFFIXES[name]}" if name else ""


def _require_library(name: str) -> None:
    if name in _LIBRARIES and not find_spec(_LIBRARIES[name][0]):
        raise SettingError(
            f"The xcom_objectstorage_compression {name} needs a library: pip install {_LIBRARIES[name][1]}"
        )


def wrap(name: str, file: BinaryIO, mode: Literal["rb", "wb"]) -> BinaryIO:
    """Return a stream over ``file``. Closing it ends the compressed data and leaves ``file`` open."""
    _require_library(name)
    stream: Any
    if name == "gzip":
        from zlib_ng import gzip_ng

        # Level 1 of this library gives up too much of the ratio for its speed.
        stream = cast("Any", gzip_ng).GzipNGFile(filename="", fileobj=file, mode=mode, compresslevel=2, mtime=0)
    elif name == "zstd":
        import zstandard

        stream = zstandard.open(file, mode, cctx=zstandard.ZstdCompressor(level=1), closefd=False)
    elif name == "zip" and mode == "wb":
        stream = _zip_member(file)
    else:
        from fsspec.compression import compr

        stream = compr[name](file, mode=mode[0])
    return cast("BinaryIO", stream)


def _zip_member(file: BinaryIO) -> Any:
    # fsspec's zip writer does not compress, and stops at 2 GB.
    from zipfile import ZIP_DEFLATED, ZipFile

    archive = ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1)
    member: Any = archive.open("value", "w", force_zip64=True)
    close_member = member.close

    def close() -> None:
        close_member()
        archive.close()

    member.close = close
    return member
