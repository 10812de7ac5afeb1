"""The table view as Arrow record batches and as frames. These modules import pyarrow, so import them on use."""

from airflow.providers.common.io_xcom.formats.base import library

library("pyarrow", "pyarrow")
