"""What every store does, and how any fsspec filesystem does it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple, Protocol, cast

_WRITE_BUFFER = 16 * 2**20


class Entry(NamedTuple):
    name: str
    """Relative to what was listed."""
    size: int
    modified: float
    upload_id: str | None = None
    """Set for a multipart upload that was begun and never finished."""


class NewFile(Protocol):
    def write(self, data: memoryview, /) -> None: ...

    def commit(self) -> None:
        """Return only when the store has confirmed the whole file."""

    def discard(self) -> None:
        """Stop writing. The caller deletes whatever has reached the file's name."""


class Store:
    """Methods take URLs without a connection, and raise whatever the store's library raises."""

    def __init__(self, fs: Any) -> None:
        self.fs = fs

    def path(self, url: str) -> str:
        """Spell a URL as ``fs`` does."""
        return cast("str", self.fs._strip_protocol(url))

    def begin(self, url: str) -> NewFile:
        return FsspecFile(self.fs.open(self.path(url), "wb", block_size=_WRITE_BUFFER))

    def read(self, url: str, start: int, end: int) -> bytes:
        """Return those bytes of the range that the file has, in one request."""
        return cast("bytes", self.fs.cat_file(self.path(url), start=start, end=end))

    def read_into(self, url: str, buffer: memoryview) -> bool:
        """Fill the buffer if that spares a copy, and tell whether it was done."""
        return False

    def size(self, url: str) -> int:
        return cast("int", self.fs.size(self.path(url)))

    def delete(self, url: str) -> None:
        """A file that is already gone is no error."""
        with suppress(FileNotFoundError):
            self.fs.rm_file(self.path(url))

    def delete_many(self, urls: Sequence[str]) -> None:
        """Delete up to a thousand files of one bucket."""
        for url in urls:
            self.delete(url)

    def files(self, url: str) -> Iterator[Entry]:
        """Yield all that is below a URL. fsspec's own walks hold everything, and skip what they cannot read."""
        return self._walk(self.path(url), "")

    def uploads(self, url: str) -> Iterator[Entry]:
        """Yield the unfinished uploads below a URL, on a store that does not expire them by itself."""
        return iter(())

    def abort(self, url: str, upload_id: str) -> None:
        raise NotImplementedError

    def sign(self, url: str, seconds: int) -> str:
        """Return a URL that reads the file without credentials, or raise ``ValueError`` with the cause."""
        try:
            return cast("str", self.fs.sign(self.path(url), expiration=seconds))
        except NotImplementedError:
            raise ValueError("this is a store that cannot sign URLs") from None

    def _walk(self, folder: str, prefix: str) -> Iterator[Entry]:
        items = self.fs.ls(folder, detail=True)
        self.fs.invalidate_cache()
        for item in items:
            path = item["name"].rstrip("/")
            name = prefix + path.rpartition("/")[2]
            # Some stores list a folder's placeholder within it.
            if path.strip("/") == folder.strip("/"):
                continue
            # A task may delete its files meanwhile.
            with suppress(FileNotFoundError):
                if item["type"] == "directory":
                    yield from self._walk(path, f"{name}/")
                elif item["type"] == "file":
                    modified = item.get("mtime")
                    known = modified if isinstance(modified, datetime) else self.fs.modified(path)
                    yield Entry(name, item["size"], known.timestamp())


class FsspecFile:
    def __init__(self, file: Any) -> None:
        self._file = file

    def write(self, data: memoryview) -> None:
        self._file.write(data)

    def commit(self) -> None:
        self._file.close()

    def discard(self) -> None:
        from fsspec.spec import AbstractBufferedFile

        if not isinstance(self._file, AbstractBufferedFile):
            self._file.close()
            return
        try:
            self._file.discard()
        finally:
            # Or else its finalizer would upload what it has.
            self._file.closed = True
