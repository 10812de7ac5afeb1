"""pandas frames, as Parquet that ``pandas.read_parquet`` also opens.

That round trip alone changes a frame: object columns get new types, categories are dropped or reordered,
and the index loses its frequency. What it takes to undo that is kept in the file's own metadata.
"""

from __future__ import annotations

import warnings
from typing import Any, BinaryIO

from airflow.providers.common.io_xcom.errors import UnstorableValueError
from airflow.providers.common.io_xcom.exact import codec, notes
from airflow.providers.common.io_xcom.exact.lowering import Attach
from airflow.providers.common.io_xcom.formats import pandas_columns, parquet
from airflow.providers.common.io_xcom.formats.base import Source, Written, instance_of, library

_METADATA_KEY = b"xcom_files.pandas"


def _pandas() -> Any:
    return library("pandas", "pandas")


def _write(frame: Any, file: BinaryIO, _attach: Attach) -> Written:
    pd, pa = _pandas(), parquet.pyarrow()
    if type(frame) is not pd.DataFrame:
        raise UnstorableValueError(f"value is a {type(frame).__name__}. Push pandas.DataFrame(...) of it.")
    labels = list(map(str, frame.columns.tolist()))
    if len(set(labels)) < len(labels):
        raise parquet.refused(next(name for name in labels if labels.count(name) > 1), "its name is used twice")
    index = frame.index
    levels = [] if isinstance(index, pd.RangeIndex) else [index.get_level_values(n) for n in range(index.nlevels)]
    names = labels + [_level_name(level, n, labels) for n, level in enumerate(levels)]
    series = [column for _, column in frame.items()] + levels
    converted = [pandas_columns.to_arrow(column, name) for column, name in zip(series, names, strict=True)]
    facts = {
        "columns": [plan for _, plan in converted],
        "labels": _axis(frame.columns, labels=True),
        "index": _axis(index, labels=False),
        "attrs": frame.attrs,
        "duplicate_labels": frame.flags.allows_duplicate_labels,
    }
    metadata = _metadata_for_pandas(frame, names, series, converted)
    table = pa.Table.from_arrays([array for array, _ in converted], names=names, metadata=metadata)
    return parquet.write(table.schema, [table], file, footer={"pandas": _pack(facts).decode()})


def _level_name(level: Any, position: int, labels: list[str]) -> str:
    usable = isinstance(level.name, str) and level.name not in labels
    return str(level.name) if usable else f"__index_level_{position}__"


def _axis(index: Any, *, labels: bool) -> dict[str, Any]:
    pd = _pandas()
    facts = {"names": list(index.names), "multi": isinstance(index, pd.MultiIndex)}
    if isinstance(index, pd.RangeIndex):
        return facts | {"range": [index.start, index.stop, index.step]}
    if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex) and index.freq is not None:
        if pd.tseries.frequencies.to_offset(index.freqstr) != index.freq:
            raise parquet.refused("(the index)", "its frequency has a custom calendar; set index.freq = None")
        facts["freq"] = index.freqstr
    if labels:
        levels = (index.get_level_values(n) for n in range(index.nlevels))
        facts["levels"] = [pandas_columns.pack_small(level, "(the column labels)") for level in levels]
    return facts


def _metadata_for_pandas(frame: Any, names: list[str], series: list[Any], converted: list[Any]) -> dict[bytes, bytes]:
    """Describe the index and dtypes in the way that other readers expect."""
    index = frame.index
    descriptors: list[Any] = [*names[frame.shape[1] :]] or [
        {
            "kind": "range",
            "name": index.name and str(index.name),
            "start": index.start,
            "stop": index.stop,
            "step": index.step,
        }
    ]
    with warnings.catch_warnings(action="ignore"):
        metadata: dict[bytes, bytes] = library("pyarrow.pandas_compat", "pandas").construct_metadata(
            series,
            _pandas().DataFrame(columns=frame.columns) if frame.attrs else frame,
            names[: frame.shape[1]],
            series[frame.shape[1] :] or [index],
            descriptors,
            None,
            [array.type for array, _ in converted],
            column_field_names=names[: frame.shape[1]],
        )
    return metadata


def _pack(facts: dict[str, Any]) -> bytes:
    encoding = codec.Encoding()
    try:
        data = b"".join(encoding.value(facts))
    except UnstorableValueError as error:
        raise UnstorableValueError(f"value has attrs or labels that cannot be stored: {error}") from error
    return notes.pack([data.decode(), encoding.notes]).encode()


def _read(source: Source) -> Any:
    pd = _pandas()
    reader = parquet.Reader.of_whole(source)
    data, noted = notes.unpack(reader.noted("pandas"))
    facts = codec.decode_value(data, noted, dict)
    series = list(map(pandas_columns.from_arrow, reader.table().columns, facts["columns"]))
    stored_labels = [pandas_columns.unpack_small(level) for level in facts["labels"].get("levels", ())]
    labels = _restore_axis(facts["labels"], stored_labels)
    index = _restore_axis(facts["index"], series[len(labels) :])
    frame = pd.DataFrame(dict(enumerate(series[: len(labels)])), index=pd.RangeIndex(len(index)), copy=False)
    frame.index, frame.columns, frame.attrs = index, labels, facts["attrs"]
    frame.flags.allows_duplicate_labels = facts["duplicate_labels"]
    return frame


def _restore_axis(facts: dict[str, Any], levels: list[Any]) -> Any:
    pd = _pandas()
    if "range" in facts:
        return pd.RangeIndex(*facts["range"], name=facts["names"][0])
    indexes = [pd.Index(level, dtype=level.dtype, tupleize_cols=False) for level in levels]
    if facts["multi"]:
        return pd.MultiIndex.from_arrays(indexes, names=facts["names"])
    index = indexes[0].set_names(facts["names"])
    return type(index)(index, freq=facts["freq"]) if "freq" in facts else index


FRAME = parquet.parquet_format("pandas", write=_write, read=_read, accepts=instance_of("pandas", "DataFrame"))
FORMATS = (FRAME,)
