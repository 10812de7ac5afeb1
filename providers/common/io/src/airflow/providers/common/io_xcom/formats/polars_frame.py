"""Polars frames, through Polars' own Parquet code, which keeps its types."""

from __future__ import annotations

import io
from functools import reduce
from typing import Any, BinaryIO

from airflow.providers.common.io_xcom.errors import UnstorableValueError
from airflow.providers.common.io_xcom.exact import shapes
from airflow.providers.common.io_xcom.exact.parts import Attach
from airflow.providers.common.io_xcom.formats import parquet, polars_types
from airflow.providers.common.io_xcom.formats.base import Codec, Source, Written, instance_of, library


def _polars() -> Any:
    return library("polars", "polars")


class _Tally:
    """Describes the batches on their way to the file. Polars calls it from several threads."""

    def __init__(self, frame: Any) -> None:
        schema = frame.collect_schema()
        for name, dtype in schema.items():
            if dtype == _polars().Object:
                raise parquet.refused(name, "it holds Python objects", "Use map_elements with a return_dtype")
            if "Struct({})" in repr(dtype):
                raise parquet.refused(name, "it has a struct with no fields", "Push its to_arrow(), or drop the field")
        self._lengths: list[int] = []
        self._columns = [polars_types.columns_of(_polars().DataFrame(schema=schema))]

    def count(self, batch: Any) -> Any:
        if len(batch) and not batch.width:
            raise UnstorableValueError(parquet.NO_COLUMNS)
        self._lengths.append(len(batch))
        self._columns.append(polars_types.columns_of(batch))
        return batch

    def written(self) -> Written:
        return Written("rows", sum(self._lengths), reduce(shapes.merge_rows, self._columns))


def _write_frame(frame: Any, file: BinaryIO, _attach: Attach) -> Written:
    tally = _Tally(frame)
    tally.count(frame).write_parquet(file, compression="snappy")
    return tally.written()


def _write_lazy_frame(frame: Any, file: BinaryIO, _attach: Attach) -> Written:
    tally = _Tally(frame)
    frame.map_batches(tally.count, streamable=True).sink_parquet(file, compression="snappy")
    return tally.written()


def _read_frame(source: Source) -> Any:
    return _polars().read_parquet(io.BytesIO(source.read()))


def _series_format(name: str, *, is_named: bool) -> Codec:
    """A column needs a name, so a Series without one is stored under a stand-in."""

    def write(series: Any, file: BinaryIO, attach: Attach) -> Written:
        return _write_frame(series.to_frame(series.name or parquet.UNNAMED), file, attach)

    def read(source: Source) -> Any:
        series = _read_frame(source).to_series()
        return series if is_named else series.rename("")

    is_series = instance_of("polars", "Series")
    return parquet.parquet_format(
        name, write=write, read=read, accepts=lambda value: is_series(value) and bool(value.name) == is_named
    )


def _scan(source: Source) -> Any:
    polars, path = _polars(), source.path()
    if path.protocol == "file":
        return polars.scan_parquet(path.path, glob=False, hive_partitioning=False)
    # Polars' own S3 client knows nothing of Airflow's connection.
    dataset = library("pyarrow.dataset", "polars").dataset(path.path, filesystem=path.fs)
    return polars.scan_pyarrow_dataset(dataset)


FRAME = parquet.parquet_format(
    "polars", write=_write_frame, read=_read_frame, accepts=instance_of("polars", "DataFrame")
)
LAZY_FRAME = parquet.parquet_format(
    "polars lazy", write=_write_lazy_frame, read=_scan, accepts=instance_of("polars", "LazyFrame")
)
FORMATS = (
    FRAME,
    LAZY_FRAME,
    _series_format("polars series", is_named=True),
    _series_format("polars unnamed series", is_named=False),
)
