"""Writes files whole or not at all, and reads them verified, on any store."""

from airflow.providers.common.io_xcom.storage.files.deleting import delete, delete_many
from airflow.providers.common.io_xcom.storage.files.fingerprint import BLOCK_SIZE, Fingerprint
from airflow.providers.common.io_xcom.storage.files.reading import StoredFile, describe
from airflow.providers.common.io_xcom.storage.files.writing import Upload, create, put

__all__ = ["BLOCK_SIZE", "Fingerprint", "StoredFile", "Upload", "create", "delete", "delete_many", "describe", "put"]
