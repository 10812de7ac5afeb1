"""What is below a location, a page at a time."""

from __future__ import annotations

from collections.abc import Iterator

from airflow.providers.common.io_xcom.cli.failures import CommandError
from airflow.providers.common.io_xcom.settings import Location
from airflow.providers.common.io_xcom.storage.connections import store_of
from airflow.providers.common.io_xcom.storage.files import describe
from airflow.providers.common.io_xcom.storage.stores.base import Entry


def files_and_uploads(location: Location) -> Iterator[Entry]:
    store = store_of(location)
    for listing, right in ((store.files, "s3:ListBucket"), (store.uploads, "s3:ListBucketMultipartUploads")):
        try:
            yield from listing(location.url)
        except Exception as error:
            raise CommandError(
                f"Cannot list the {listing.__name__} in {location.url}: {describe(error)}."
                f" Check that it exists and may be listed (on S3, {right})."
            ) from error
