"""pandas frames, Series, indexes and arrays, as Parquet that ``pandas.read_parquet`` also opens.

That round trip alone changes a frame: object columns get new types, categories are dropped or reordered,
and the index loses its frequency. What it takes to undo that is kept in the file's footer.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import Any, BinaryIO, NamedTuple

import msgspec

from airflow.providers.common.io_xcom.errors import UnstorableValueError
from airflow.providers.common.io_xcom.exact import census, codec, notes
from airflow.providers.common.io_xcom.exact.parts import Attach
from airflow.providers.common.io_xcom.formats import pandas_axes, pandas_columns, parquet
from airflow.providers.common.io_xcom.formats.base import Codec, Source, Written, instance_of, library, pandas
from airflow.providers.common.io_xcom.formats.pandas_columns import Plan, Seen, Stored


class Layout(NamedTuple):
    """A frame's columns and then its index, as a file has them."""

    names: list[str]
    stored: list[Stored]
    facts: dict[str, Any]
    series: list[Any]
    shown: list[str]
    """The names of the levels that a table has, before the columns."""


def lay_out(
    frame: Any, convert: Callable[[Any, str, Seen], Stored], seen: Seen, *, shows_index: bool = False
) -> Layout:
    index, names, shown = frame.index, distinct(frame.columns.tolist()), []
    series = [column for _, column in frame.items()]
    stored = [convert(column.array, name, seen) for column, name in zip(series, names, strict=True)]
    for position, label in enumerate(index.names):
        label = position if label is None and shows_index else label
        if label is None and isinstance(index, pandas().RangeIndex):
            continue
        is_shown = label is not None and not _repeats_a_column(frame, position)
        name = distinct([*names, label if is_shown else f"__index_level_{position}__"])[-1]
        shown += [name] * is_shown
        names.append(name)
        stored.append(pandas_axes.level_to_arrow(index, position, name, seen))
    facts = {
        "columns": [column.plan for column in stored],
        "labels": pandas_axes.pack(frame.columns),
        "index": pandas_axes.facts_of(index),
        "attrs": frame.attrs,
        "duplicate_labels": frame.flags.allows_duplicate_labels,
    }
    return Layout(names, stored, facts, series, shown)


def _write(frame: Any, file: BinaryIO, *, shows_index: bool = False) -> Written:
    names, stored, facts, series, shown = lay_out(frame, pandas_columns.to_arrow, {}, shows_index=shows_index)
    arrays = [column.array for column in stored]
    metadata = _metadata_for_pandas(frame, series, names, arrays)
    table = parquet.pyarrow().Table.from_arrays(arrays, names=names, metadata=metadata)
    written = parquet.write(table.schema, [table], file, footer={"pandas": pack_facts(facts)})
    described = written.columns or {}
    for column in stored:
        described = column.cells.with_json_marked(described) if column.cells else described
    return replace(written, columns={name: described[name] for name in (*shown, *names[: len(series)])})


def distinct(labels: Iterable[Any]) -> list[str]:
    """Return the labels as text, with a number after each that repeats an earlier one."""
    names = [str(label).encode(errors="backslashreplace").decode().replace("\0", "\\0") for label in labels]
    taken = set(names)
    numbers: dict[str, Iterator[int]] = {}
    for position, name in enumerate(names):
        if name in numbers:
            names[position] = next(new for n in numbers[name] if (new := f"{name}_{n}") not in taken)
            taken.add(names[position])
        else:
            numbers[name] = count(1)
    return names


def _repeats_a_column(frame: Any, position: int) -> bool:
    """Tell whether a level of the index is a column too, as after ``set_index(drop=False)``."""
    name = frame.index.names[position]
    twins = (
        n for n, label in enumerate(frame.columns.tolist()) if type(label) is type(name) and str(label) == str(name)
    )
    return any(frame.iloc[:, n].array.equals(frame.index.get_level_values(position).array) for n in twins)


def _metadata_for_pandas(frame: Any, series: list[Any], names: list[str], arrays: list[Any]) -> dict[bytes, bytes]:
    """Describe the index and the dtypes as other readers expect, unless Arrow has no way to."""
    index, labels, level_names = frame.index, names[: len(series)], names[len(series) :]
    places: list[Any] = [*level_names] or [
        {"kind": "range", "name": None, "start": index.start, "stop": index.stop, "step": index.step}
    ]
    with warnings.catch_warnings(action="ignore"), suppress(TypeError, ValueError, AttributeError):
        metadata: dict[bytes, bytes] = library("pyarrow.pandas_compat", "pandas").construct_metadata(
            series,
            pandas().DataFrame(columns=frame.columns) if frame.attrs else frame,
            labels,
            [index.get_level_values(position) for position in range(index.nlevels)],
            places,
            None,
            [array.type for array in arrays],
            column_field_names=labels,
        )
        return metadata
    return {}


def pack_facts(facts: dict[str, Any]) -> str:
    if census.is_surely_plain([facts]):
        # Most are, and finding the types of a small frame's facts takes longer than writing its cells.
        with suppress(ValueError):
            return notes.pack([msgspec.json.encode(facts).decode(), None])
    encoding = codec.Encoding()
    try:
        data = b"".join(encoding.value(facts))
    except UnstorableValueError as error:
        raise UnstorableValueError(f"value has attrs or labels that cannot be stored: {error}") from error
    return notes.pack([data.decode(), encoding.notes])


def unpack_facts(packed: str) -> Any:
    data, noted = notes.unpack(packed)
    return codec.decode_value(data, noted, dict)


def _read(source: Source) -> Any:
    reader = parquet.Reader.of_whole(source)
    return assemble(unpack_facts(reader.noted("pandas")), reader.table().columns, pandas_columns.from_arrow)


def assemble(facts: dict[str, Any], arrays: list[Any], restore: Callable[[Any, Plan], Any]) -> Any:
    """Undo ``lay_out``."""
    pd, labels, plans = pandas(), pandas_axes.unpack(facts["labels"]), facts["columns"]
    index = pandas_axes.index_from_arrow(facts["index"], arrays[len(labels) :], plans[len(labels) :])
    series = list(map(restore, arrays[: len(labels)], plans))
    # pandas takes a list as one cell only in a frame that is one block of objects, and a copy joins the blocks.
    is_matrix = len(series) > 1 and all(column.dtype == object for column in series)
    frame = pd.DataFrame(dict(enumerate(series)), index=pd.RangeIndex(len(index)), copy=is_matrix)
    frame.index, frame.columns, frame.attrs = index, labels, facts["attrs"]
    frame.flags.allows_duplicate_labels = facts["duplicate_labels"]
    return frame


def series_to_frame(series: Any) -> Any:
    frame = series.to_frame(parquet.UNNAMED if series.name is None else str(series.name))
    frame.attrs = {"name": series.name, "attrs": series.attrs}
    return frame


def series_of(frame: Any) -> Any:
    series = frame.iloc[:, 0]
    series.name, series.attrs = frame.attrs["name"], frame.attrs["attrs"]
    return series


def _as_frame(
    name: str, module: str, class_name: str, to_frame: Callable[[Any], Any], from_frame: Callable[[Any], Any]
) -> Codec:
    def write(value: Any, file: BinaryIO, _attach: Attach) -> Written:
        if class_name in ("DataFrame", "Series") and type(value) is not getattr(pandas(), class_name):
            raise UnstorableValueError(f"value is a {type(value).__name__}. Push pandas.{class_name}(...) of it.")
        return _write(to_frame(value), file, shows_index=class_name == "Index")

    return parquet.parquet_format(
        name, write=write, read=lambda source: from_frame(_read(source)), accepts=instance_of(module, class_name)
    )


FRAME = _as_frame("pandas", "pandas", "DataFrame", lambda frame: frame, lambda frame: frame)
SERIES = _as_frame("pandas series", "pandas", "Series", series_to_frame, series_of)
FORMATS = (
    FRAME,
    SERIES,
    _as_frame("pandas index", "pandas", "Index", lambda index: pandas().DataFrame(index=index), lambda f: f.index),
    _as_frame(
        "pandas array",
        "pandas.api.extensions",
        "ExtensionArray",
        lambda array: pandas().Series(array, dtype=array.dtype).to_frame(),
        lambda frame: frame.iloc[:, 0].array.copy(),
    ),
)
