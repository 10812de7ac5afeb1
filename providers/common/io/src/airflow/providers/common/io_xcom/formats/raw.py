"""Bytes, files and folders, stored as they are."""

from __future__ import annotations

import shutil
from dataclasses import replace
from typing import BinaryIO

from airflow.providers.common.io_xcom.exact.parts import Attach
from airflow.providers.common.io_xcom.formats.base import Codec, Written

COPY_BYTES = 2**20


def _write_bytes(value: bytes, file: BinaryIO, _attach: Attach) -> Written:
    file.write(value)
    return Written()


def _write_file(opened: BinaryIO, file: BinaryIO, _attach: Attach) -> Written:
    shutil.copyfileobj(opened, file, COPY_BYTES)
    return Written()


BYTES = Codec(
    name="bytes",
    file_format="bytes",
    extension=".bin",
    write=_write_bytes,
    read=lambda source: source.read(),
    accepts=lambda value: type(value) is bytes,
)
FILE = Codec(name="file", file_format="file", extension="", write=_write_file, read=lambda source: source.path())
FOLDER = replace(FILE, name="folder", file_format="folder")
