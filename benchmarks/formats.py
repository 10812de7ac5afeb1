"""A value of each format, as a task returns it and as the next task uses it up."""

import functools
import os
import random
from collections.abc import Callable
from typing import NamedTuple

from benchmarks import unseen


class Format(NamedTuple):
    build: Callable
    large: int
    hand_over: Callable = lambda value: value
    use: Callable = len
    is_table: bool = True


def _store_as_parquet(records):
    from airflow.providers.common.io_xcom import store_as

    return store_as(records, "parquet")


def _store_file(path):
    from airflow.providers.common.io_xcom import store_file

    return store_file(path)


def _polars(count):
    import polars

    return polars.from_pandas(unseen.trips(count))


def _arrow(count):
    import pyarrow

    return pyarrow.Table.from_pandas(unseen.trips(count))


def _vectors(count):
    import numpy

    return numpy.random.default_rng(14).random((count, 64), "f4")


def _bytes(count):
    return random.Random(15).randbytes(256 * count)


def _file(count):
    path = os.path.join(os.environ["AIRFLOW_HOME"], "export.bin")
    with open(path, "wb") as file:
        file.write(_bytes(count))
    return path


_records = functools.partial(Format, unseen.tickets, 50_000)
FORMATS = {
    "json": _records(),
    "jsonl": _records(iter, lambda stream: sum(1 for _ in stream)),
    "parquet": _records(_store_as_parquet),
    "pandas": Format(unseen.trips, 500_000),
    "polars": Format(_polars, 500_000),
    "arrow": Format(_arrow, 500_000),
    "numpy": Format(_vectors, 100_000, is_table=False),
    "bytes": Format(_bytes, 100_000, is_table=False),
    "file": Format(_file, 100_000, _store_file, lambda path: len(path.read_bytes()), is_table=False),
}
