"""Stores with real folders: on a server such as SFTP's, or mounted on this machine."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import cast

from airflow.providers.common.io_xcom.storage.stores.base import Entry, FsspecFile, NewFile, Store

_TRIES = 3


class Folder(Store):
    def begin(self, url: str) -> NewFile:
        # `clean` may remove the folder again while it is still empty.
        for _ in range(_TRIES - 1):
            with suppress(Exception):
                return self._begin_in_existing_folder(url)
            with suppress(FileNotFoundError):
                self.fs.makedirs(self.path(url).rpartition("/")[0], exist_ok=True)
        return self._begin_in_existing_folder(url)

    def read(self, url: str, start: int, end: int) -> bytes:
        # SFTP's cat_file ignores the range.
        with self.fs.open(self.path(url), "rb") as file:
            file.seek(start)
            return cast("bytes", file.read(end - start))

    def _begin_in_existing_folder(self, url: str) -> NewFile:
        return super().begin(url)


class LocalFolder(Folder):
    def read_into(self, url: str, buffer: memoryview) -> bool:
        with open(self.path(url), "rb") as file:
            return file.readinto(buffer) == len(buffer) and not file.read(1)

    def remove_if_empty(self, url: str) -> bool:
        """Tell whether the folder was removed."""
        try:
            os.rmdir(self.path(url))
        except OSError:
            return False
        return True

    def _begin_in_existing_folder(self, url: str) -> NewFile:
        # With fsspec's small buffer, the kernel takes three times as long over a file.
        return _SyncedFile(open(self.path(url), "wb", buffering=2**20))

    def _walk(self, folder: str, prefix: str) -> Iterator[Entry]:
        with os.scandir(folder) as entries:
            for entry in entries:
                with suppress(FileNotFoundError):
                    if entry.is_file(follow_symlinks=False):
                        facts = entry.stat(follow_symlinks=False)
                        yield Entry(prefix + entry.name, facts.st_size, facts.st_mtime)
                    # At the top of a volume is a folder that only root may read.
                    elif entry.is_dir(follow_symlinks=False) and prefix + entry.name != "lost+found":
                        yield from self._walk(entry.path, f"{prefix}{entry.name}/")


class _SyncedFile(FsspecFile):
    def commit(self) -> None:
        self._file.flush()
        os.fsync(self._file.fileno())
        self._file.close()
