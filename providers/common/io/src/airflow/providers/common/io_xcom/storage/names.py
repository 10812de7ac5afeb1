"""File names: safe for engines, readable for people, and recognisable from a listing alone.

``dag/run/task/key.xf-<deployment>-<token>[-<role>]-<check>.<extension>``

All files of one XCom share the token. The check is computed from the rest of the name, so a copy that
somebody renames or moves is no longer ours. A stored folder is named like a file, and holds the user's own names.
"""

from __future__ import annotations

import hashlib
import os
import re
import unicodedata
import zlib
from typing import NamedTuple

from airflow.providers.common.io_xcom.reference import XComId

UNMARKED = "none"
FOLDER_EXTENSION = ".folder"
_MAX_SEGMENT = 64
_SEGMENT = r"[A-Za-z0-9][A-Za-z0-9._-]*"
_NAME = re.compile(
    rf"(?P<folder>{_SEGMENT}/{_SEGMENT}/{_SEGMENT})/(?P<label>{_SEGMENT})"
    rf"\.xf-(?P<mark>[0-9a-f]{{12}}|{UNMARKED})-(?P<token>[0-9a-f]{{24}})"
    r"(?:-(?P<role>meta|copy|part\d+|page\d+))?-[0-9a-f]{6}(?P<extension>(?:\.[A-Za-z0-9._-]+)?)"
)


class FileName(NamedTuple):
    folder: str
    label: str
    mark: str
    token: str
    role: str = ""
    """Empty for a value's own file; else ``meta``, ``partN``, ``pageN``, or ``copy`` (materialized)."""
    extension: str = ""

    @classmethod
    def new(cls, xcom: XComId, deployment: str | None) -> FileName:
        label = safe(xcom.key) + (f".{xcom.map_index}" if xcom.map_index >= 0 else "")
        folder = folder_of(xcom.dag_id, xcom.run_id, xcom.task_id)
        return cls(folder, label, mark_of(deployment), os.urandom(12).hex())

    @classmethod
    def parse(cls, name: str) -> FileName | None:
        """Read a name that is relative to the base path. Return None for other people's files."""
        match = _NAME.fullmatch(name)
        parsed = cls(*match.groups("")) if match else None
        return parsed if parsed and str(parsed) == name else None

    @classmethod
    def of_url(cls, url: str) -> FileName | None:
        """Read the name at the end of a URL, whatever its base path."""
        return cls.parse("/".join(url.rsplit("/", 4)[1:]))

    @classmethod
    def of_listed(cls, name: str) -> FileName | None:
        """Read a name as ``parse`` does, or else that of the stored folder which holds the file."""
        *start, below = name.split("/", 4)
        if len(start) < 4:
            return cls.parse(name)
        folder = cls.parse("/".join(start))
        return folder if folder and below and folder.extension == FOLDER_EXTENSION else None

    def __str__(self) -> str:
        stem = f"{self.folder}/{self.label}.xf-{self.mark}-{self.token}{self.role and '-'}{self.role}"
        return f"{stem}-{zlib.crc32((stem + self.extension).encode()) & 0xFFFFFF:06x}{self.extension}"


def folder_of(dag_id: str, run_id: str, task_id: str) -> str:
    return f"{safe(dag_id)}/{safe(run_id)}/{safe(task_id)}"


def mark_of(deployment: str | None) -> str:
    return hashlib.sha256(deployment.encode()).hexdigest()[:12] if deployment else UNMARKED


def safe(text: str) -> str:
    """Keep what engines do not take as syntax. Spark skips names that start with ``_`` or ``.``."""
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    return re.sub(r"[^A-Za-z0-9._-]+", "-", unaccented).lstrip("._-")[:_MAX_SEGMENT].rstrip(".-") or "x"


def extension_of(file_name: str) -> str:
    """Return up to two suffixes, so that ``.csv.gz`` stays whole."""
    match = re.search(r"(?<=[^/])(?:\.[A-Za-z][A-Za-z0-9]{0,9})?\.[A-Za-z0-9_-]{1,32}\Z", file_name)
    return match[0] if match else ""
