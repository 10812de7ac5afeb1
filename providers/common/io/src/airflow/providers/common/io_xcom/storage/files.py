"""Writes files whole or not at all, and reads them verified. It knows bytes, not values.

A file's CRC-32 is recorded after every block, so a stream is checked before any of it is used, and
reading can start anywhere.
"""

from __future__ import annotations

import errno
import io
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any, BinaryIO, NamedTuple, TypeVar, cast

from zlib_ng.zlib_ng import crc32

from airflow.providers.common.io_xcom.errors import XComFileError
from airflow.providers.common.io_xcom.settings import Location
from airflow.providers.common.io_xcom.storage.connections import filesystem, is_s3, resolve
from airflow.providers.common.io_xcom.storage.s3_upload import S3Upload

BLOCK_SIZE = 16 * 2**20
# On any other store, making a folder would create a missing bucket.
_STORES_WITH_FOLDERS = {"file", "sftp", "ssh", "ftp", "smb", "hdfs", "webhdfs"}

T = TypeVar("T")


class Fingerprint(NamedTuple):
    size: int
    checksum: int
    blocks: tuple[int, ...] = ()
    """The running checksum at the end of each whole block."""


class Upload(io.RawIOBase):
    """The stream that ``create`` gives. Closing it does nothing: only ``create`` finishes the file."""

    def __init__(self, location: Location, owner: str) -> None:
        self._location, self._owner = location, owner
        self._size = self._checksum = 0
        self._blocks: list[int] = []
        self._discarded = False
        self._fs, self._path = resolve(location)
        self._file = self._explained(self._open)

    @property
    def fingerprint(self) -> Fingerprint:
        return Fingerprint(self._size, self._checksum, tuple(self._blocks))

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._size

    def close(self) -> None:
        pass

    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        length = len(rest)
        # A compressor or Parquet writer still writes its ending when it is dropped after a failure.
        while rest and not self._discarded:
            room = BLOCK_SIZE - self._size % BLOCK_SIZE
            piece, rest = rest[:room], rest[room:]
            self._explained(self._file.write, piece)
            self._size += len(piece)
            self._checksum = crc32(piece, self._checksum)
            if len(piece) == room:
                self._blocks.append(self._checksum)
        return length

    def commit(self) -> None:
        if self._location.scheme == "file":
            self._explained(self._file.flush)
            self._explained(os.fsync, self._file.fileno())
        self._explained(self._file.close)

    def discard(self) -> None:
        """Leave nothing behind if the store lets us. The error that brought us here is the one to report."""
        from fsspec.spec import AbstractBufferedFile

        if self._discarded:
            return
        self._discarded = True
        with suppress(Exception):
            if isinstance(self._file, S3Upload):
                self._file.discard()
            elif isinstance(self._file, AbstractBufferedFile):
                try:
                    self._file.discard()
                finally:
                    # Or else its finalizer would upload what it has.
                    self._file.closed = True
            else:
                self._file.close()
        with suppress(Exception):
            self._fs.rm_file(self._path)

    def _open(self, tries: int = 3) -> Any:
        if is_s3(self._fs):
            return S3Upload(self._fs, self._path)
        try:
            if self._location.scheme == "file":
                # With fsspec's small buffer, the kernel takes three times as long over a file.
                return open(self._path, "wb", buffering=2**20)
            return self._fs.open(self._path, "wb", block_size=BLOCK_SIZE)
        except Exception:
            if tries == 1 or self._location.scheme not in _STORES_WITH_FOLDERS:
                raise
        # `clean` may remove the folder again while it is still empty.
        with suppress(FileNotFoundError):
            self._fs.makedirs(self._path.rpartition("/")[0], exist_ok=True)
        return self._open(tries - 1)

    def _explained(self, step: Callable[..., T], *arguments: Any) -> T:
        try:
            return step(*arguments)
        except Exception as error:
            raise XComFileError(
                f"{self._owner} could not be written to {self._location.url}: {describe(error)}."
                " Check that the bucket or folder exists, has room, and may be written."
            ) from error


@contextmanager
def create(location: Location, owner: str) -> Iterator[Upload]:
    """Write a new file. When the block ends, the store has confirmed it, or it is gone."""
    upload = Upload(location, owner)
    try:
        yield upload
        upload.commit()
    except BaseException:
        upload.discard()
        raise


def put(location: Location, owner: str, data: bytes) -> Fingerprint:
    with create(location, owner) as upload:
        upload.write(data)
    return upload.fingerprint


def delete(location: Location) -> None:
    fs, path = resolve(location)
    with suppress(FileNotFoundError):
        fs.rm_file(path)


def delete_many(locations: Iterable[Location]) -> None:
    """Delete files of one store, a thousand to a request on S3. A file that is already gone is no error."""
    remaining = iter(locations)
    while batch := list(islice(remaining, 1000)):
        fs = filesystem(batch[0])
        if not is_s3(fs):
            for location in batch:
                delete(location)
            continue
        # s3fs' own bulk delete takes names as globs, and ignores the keys that S3 refuses.
        buckets, keys, _ = zip(*(fs.split_path(location.url) for location in batch), strict=True)
        objects = {"Objects": [{"Key": key} for key in keys], "Quiet": True}
        if refused := fs.call_s3("delete_objects", Bucket=buckets[0], Delete=objects).get("Errors"):
            raise XComFileError(f"Could not delete {len(refused)} files, such as {refused[0]}.")


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {str(error).rstrip('.')}"


class StoredFile:
    """One file to read. With no fingerprint, as for the stock backend's, nothing can be verified."""

    def __init__(self, location: Location, owner: str, fingerprint: Fingerprint | None) -> None:
        self.location, self._owner, self._fingerprint = location, owner, fingerprint

    def read(self) -> bytes:
        """Return all of it, in one request."""
        if self._fingerprint is None:
            return self._ask(lambda fs, path: cast("bytes", fs.cat_file(path)))
        return self._verified(0, self._fingerprint.size, 0, self._fingerprint.checksum)

    def read_into(self, buffer: memoryview) -> None:
        """Fill a buffer of the file's size. From a folder, that takes no copy."""
        assert self._fingerprint
        if self.location.scheme != "file":
            with self.open() as blocks:
                cast("io.BufferedReader", blocks).readinto(buffer)
            return
        self.check_size()
        with self._ask(lambda fs, path: fs.open(path, "rb")) as file:
            self._ask(lambda *_: file.readinto(buffer))
        self._check_sum(buffer, 0, self._fingerprint.checksum)

    def open(self) -> BinaryIO:
        """Return a seekable stream that holds one block at a time."""
        if self._fingerprint is None:
            return self._ask(lambda fs, path: cast("BinaryIO", fs.open(path, "rb", block_size=BLOCK_SIZE)))
        return io.BufferedReader(_BlockReader(self, self._fingerprint.size))

    def check_size(self) -> None:
        found = self._ask(lambda fs, path: fs.size(path))
        if self._fingerprint and found != self._fingerprint.size:
            raise self.damaged(f"it has {found:,} bytes, and {self._fingerprint.size:,} were written")

    def block(self, index: int) -> bytes:
        assert self._fingerprint
        size, checksum, blocks = self._fingerprint
        checksums = (0, *blocks, checksum)
        start = index * BLOCK_SIZE
        return self._verified(start, min(start + BLOCK_SIZE, size), checksums[index], checksums[index + 1])

    def damaged(self, cause: str) -> XComFileError:
        return XComFileError(
            f"{self._owner} cannot be read from {self.location.url}: {cause}."
            " Restore the file or access to it, or clear the task to push the value again."
        )

    def _verified(self, start: int, end: int, before: int, after: int) -> bytes:
        assert self._fingerprint
        if start == end:
            # S3 refuses any range of an empty object.
            self.check_size()
            return b""
        # Asking for one byte too many shows a file that has grown, with no second request.
        extra = end == self._fingerprint.size
        try:
            data = self._ask(lambda fs, path: self._range(fs, path, start, end + extra))
        except XComFileError as error:
            if getattr(error.__cause__, "errno", None) == errno.EINVAL:
                self.check_size()
            raise
        if len(data) != end - start:
            self.check_size()
            raise self.damaged("the store sent only a part of it")
        self._check_sum(data, before, after)
        return data

    def _check_sum(self, data: bytes | memoryview, before: int, after: int) -> None:
        if crc32(data, before) != after:
            raise self.damaged("its checksum differs from the one written, so it is damaged or was changed")

    def _range(self, fs: Any, path: str, start: int, end: int) -> bytes:
        if self.location.scheme not in _STORES_WITH_FOLDERS:
            return cast("bytes", fs.cat_file(path, start=start, end=end))
        # SFTP's cat_file ignores the range. On object stores, opening would cost a request.
        with fs.open(path, "rb") as file:
            file.seek(start)
            return cast("bytes", file.read(end - start))

    def _ask(self, request: Callable[[Any, str], T]) -> T:
        try:
            return request(*resolve(self.location))
        except FileNotFoundError as error:
            raise self.damaged("the file is missing") from error
        except Exception as error:
            raise self.damaged(describe(error)) from error


class _BlockReader(io.RawIOBase):
    def __init__(self, file: StoredFile, size: int) -> None:
        self._file, self._size = file, size
        self._position, self._index, self._block = 0, -1, memoryview(b"")
        if size == 0:
            file.check_size()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        index, offset = divmod(self._position, BLOCK_SIZE)
        if index != self._index:
            self._index, self._block = -1, memoryview(b"")  # Free the old block before the new one arrives.
            self._block, self._index = memoryview(self._file.block(index)), index
        piece = self._block[offset : offset + len(buffer)]
        buffer[: len(piece)] = piece
        self._position += len(piece)
        return len(piece)
