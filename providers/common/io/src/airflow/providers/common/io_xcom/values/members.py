"""Every file of an XCom, each as a reference of its own: the value's, its parts', and those in a folder."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from airflow.providers.common.io_xcom.reference import Reference, XComId
from airflow.providers.common.io_xcom.storage.names import extension_of, safe
from airflow.providers.common.io_xcom.values.parts import placed_parts
from airflow.providers.common.io_xcom.values.source import FileSource


class Member(NamedTuple):
    place: str
    """Where it is in the value, or its name in a stored folder. Empty for the value's own file."""
    name: str
    """Its path below the folder that holds the XCom's files."""
    reference: Reference

    @property
    def extension(self) -> str:
        return self.reference.extension or extension_of(self.name)


def has_members(reference: Reference) -> bool:
    """Tell from the row alone whether the XCom is anything but one file."""
    return bool({"parts", "files"} & {*reference.details, *(reference.sidecar or {}).get("holds", ())})


def members_of(source: FileSource) -> list[Member]:
    parts = [(place, source.part(replace(part, sidecar=None))) for place, part in placed_parts(source.details())]
    members = (member for place, each in [("", source), *parts] for member in _files(place, each))
    # One file can stand in several places.
    return list({member.name: member for member in members}.values())


def download_name(xcom: XComId, extension: str, place: str = "") -> str:
    """Name a file for whoever saves it."""
    index = str(xcom.map_index) if xcom.map_index >= 0 else ""
    words = filter(None, [xcom.task_id, index, xcom.key, place.removesuffix(extension)])
    return ".".join(map(safe, words)) + re.sub(r"[^A-Za-z0-9._-]", "", extension)


def _files(place: str, source: FileSource) -> Iterator[Member]:
    reference, name = source.reference, source.reference.path.rpartition("/")[2]
    if (listed := source.detail("files")) is None:
        yield Member(place, name, reference)
        return
    stored = source.files()
    for inner, size, checksum, blocks in listed:
        facts = {"path": stored[inner].location.url, "size": size, "checksum": checksum, "details": {"blocks": blocks}}
        file = replace(reference, format="file", reader="file", sidecar=None, **facts)
        yield Member(f"{place}/{inner}" if place else inner, f"{name}/{inner}", file)
