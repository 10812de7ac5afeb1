"""Polars frames, through Polars' own Parquet code, which keeps its types."""

from __future__ import annotations

import io
from typing import Any, BinaryIO

from airflow.providers.common.io_xcom.errors import UnstorableValueError
from airflow.providers.common.io_xcom.exact import shapes
from airflow.providers.common.io_xcom.exact.lowering import Attach
from airflow.providers.common.io_xcom.exact.shapes import Shape
from airflow.providers.common.io_xcom.formats import arrow_types, parquet
from airflow.providers.common.io_xcom.formats.base import Source, Written, instance_of, library

_ARROW_NAMES = {
    "Boolean": "bool",
    "Float32": "float",
    "Float64": "double",
    "Categorical": "string",
    "Enum": "string",
}


def _polars() -> Any:
    return library("polars", "polars")


def _shape_of(dtype: Any, column: str) -> Shape:
    kind = dtype.base_type().__name__
    if kind == "Object":
        raise parquet.refused(column, "it holds Python objects")
    if kind == "Struct":
        return {field.name: _shape_of(field.dtype, column) for field in dtype.fields}
    if kind in ("List", "Array"):
        return [_shape_of(dtype.inner, column)]
    if kind == "Datetime":
        return shapes.timestamp(dtype.time_unit, dtype.time_zone)
    if kind == "Duration":
        return f"duration[{dtype.time_unit}]"
    if kind == "Decimal":
        return shapes.decimal((dtype.precision or shapes.MAX_DECIMAL_DIGITS) - dtype.scale, dtype.scale)
    return arrow_types.shape_named(_ARROW_NAMES.get(kind, "time64[ns]" if kind == "Time" else kind.lower()))


class _Tally:
    """Describes the batches on their way to the file. Polars calls it from several threads."""

    def __init__(self, frame: Any) -> None:
        self._columns = {name: _shape_of(dtype, name) for name, dtype in frame.collect_schema().items()}
        self._integers = arrow_types.IntegerRanges(self._columns)
        self._lengths: list[int] = []

    def count(self, batch: Any) -> Any:
        if len(batch) and not self._columns:
            raise UnstorableValueError(parquet.NO_COLUMNS)
        self._lengths.append(len(batch))
        for name in self._integers.names:
            self._integers.add(name, batch[name].min(), batch[name].max())
        return batch

    def written(self) -> Written:
        return Written("rows", sum(self._lengths), self._columns | self._integers.shapes())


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
FORMATS = (FRAME, LAZY_FRAME)
