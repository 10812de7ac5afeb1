"""The compressions that JSON files can have."""

from __future__ import annotations

from typing import Any, BinaryIO, Literal, cast

from airflow.providers.common.io_xcom.settings import COMPRESSIONS, require_compressor


def extension_of(name: str | None) -> str:
    return f".{COMPRESSIONS[name]}" if name else ""


def wrap(name: str, file: BinaryIO, mode: Literal["rb", "wb"]) -> BinaryIO:
    """Return a stream over ``file``. Closing it ends the compressed data and leaves ``file`` open."""
    require_compressor(name)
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
