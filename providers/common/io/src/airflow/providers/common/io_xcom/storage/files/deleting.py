"""Deletes files. One that is already gone is no error."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice

from airflow.providers.common.io_xcom.errors import XComFileError
from airflow.providers.common.io_xcom.settings import Location
from airflow.providers.common.io_xcom.storage.connections import store_of
from airflow.providers.common.io_xcom.storage.files.reading import describe

# The most that S3 takes in a request.
_BATCH = 1000


def delete(location: Location) -> None:
    store_of(location).delete(location.url)


def delete_many(locations: Iterable[Location]) -> None:
    """The files must be in one bucket."""
    remaining = iter(locations)
    while batch := list(islice(remaining, _BATCH)):
        try:
            store_of(batch[0]).delete_many([location.url for location in batch])
        except Exception as error:
            raise XComFileError(f"Could not delete files such as {batch[0].url}: {describe(error)}.") from error
