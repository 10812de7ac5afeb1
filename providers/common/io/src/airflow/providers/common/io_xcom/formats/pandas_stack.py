"""Many small pandas frames or Series in one Parquet file, since a file for each costs more than its cells.

Their rows follow one another, with each frame's number in the first column. Columns of one name and type share a
column of the file, which is null in the rows of the frames that lack it.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, pairwise, starmap
from operator import itemgetter
from typing import Any, BinaryIO

from airflow.providers.common.io_xcom.errors import UnstorableValueError
from airflow.providers.common.io_xcom.exact.columns import items_of
from airflow.providers.common.io_xcom.exact.parts import Attach
from airflow.providers.common.io_xcom.formats import pandas_columns, pandas_frame, parquet
from airflow.providers.common.io_xcom.formats.base import Codec, Source, Written, numpy_for_pandas, pandas
from airflow.providers.common.io_xcom.formats.pandas_columns import Plan, Seen, Stored

_NUMBER_COLUMN = "__frame__"
_FACTS = ("starts", "frames", "columns", "entries")
_SMALL_CELLS = 100_000
# Nulls count, or frames with no column in common would take the square of their number.
_FILE_CELLS = 4_000_000
# Sharing a column would merge the frames' dictionaries, and the others have no nulls of their own.
_UNSHARED_TYPES = ("dictionary<", "union<", "run_end_encoded<")


def takes(value: Any, chosen: Codec | None) -> bool:
    """Tell whether a value, for which this format was picked, may share a file."""
    if chosen is not pandas_frame.FRAME and chosen is not pandas_frame.SERIES:
        return False
    pd = pandas()
    return type(value) in (pd.DataFrame, pd.Series) and max(value.size, len(value)) <= _SMALL_CELLS


def runs_of(values: list[Any]) -> Iterator[list[Any]]:
    """Divide the frames, in order, among files of bounded size."""
    start, rows, names = 0, 0, set[str]()
    for end, value in enumerate(values):
        own = set(map(str, value.columns.tolist() if value.ndim == 2 else [value.name]))
        names |= own
        rows += len(value)
        if rows * (len(names) + 1) > _FILE_CELLS and end > start:
            yield values[start:end]
            start, rows, names = end, len(value), own
    yield values[start:]


@dataclass
class _Column:
    position: int
    name: str
    shares: dict[int, Any] = field(default_factory=dict)
    """By the frame's number."""

    def stored(self, starts: list[int]) -> Stored:
        """Return the file's column. Its plan is empty where each frame has one of its own."""
        pa, shares = parquet.pyarrow(), list(self.shares.values())
        if isinstance(shares[0], numpy_for_pandas().ndarray):
            array, plan, _ = pandas_columns.to_arrow(numpy_for_pandas().concatenate(shares), self.name)
        else:
            array, plan = pa.chunked_array(items_of(map(parquet.chunks_of, shares)), shares[0].type), {}
        array = parquet.in_one_piece(array)
        if len(array) == starts[-1]:
            return Stored(array, plan)
        pieces: list[Any] = []
        taken = end = 0
        for number, share in self.shares.items():
            pieces += pa.nulls(starts[number] - end, array.type), array.slice(taken, len(share))
            taken, end = taken + len(share), starts[number + 1]
        return Stored(pa.concat_arrays([*pieces, pa.nulls(starts[-1] - end, array.type)]), plan)


def _convert(values: Any, name: str, seen: Seen) -> Stored:
    """Leave NumPy's arrays as they are, to be converted together."""
    if type(values) is pandas().arrays.NumpyExtensionArray:
        return Stored(numpy_for_pandas().asarray(values), {})
    return pandas_columns.to_arrow(values, name, seen)


def _share_of(stored: Stored) -> tuple[Any, Any]:
    """Return a frame's share of a column, and what tells its type from any other."""
    array = stored.array
    if not stored.plan:
        return array, array.dtype
    if "categories" in stored.plan and hasattr(array, "dictionary"):
        array = array.dictionary_decode()
    if any(map(str(array.type).__contains__, _UNSHARED_TYPES)):
        raise UnstorableValueError(f"A column of {array.type} needs a file of its own.")
    return array, parquet.serialized_type(array.type)


def _coded_plans(frames: list[Plan]) -> Iterator[Plan]:
    return (plan for frame in frames for plan in frame["columns"] if "categories" in plan)


def _write(values: list[Any], file: BinaryIO, _attach: Attach) -> Written:
    pa, lengths = parquet.pyarrow(), list(map(len, values))
    columns: dict[tuple[str, Any], _Column] = {}
    seen: Seen = {}
    frames, starts = [], list(accumulate(lengths, initial=0))
    for number, value in enumerate(values):
        frame = value if value.ndim == 2 else pandas_frame.series_to_frame(value)
        layout, positions = pandas_frame.lay_out(frame, _convert, seen), []
        for name, (share, kind) in zip(layout.names, map(_share_of, layout.stored), strict=True):
            column = columns.setdefault((name, kind), _Column(len(columns), name))
            column.shares[number] = share
            positions.append(column.position)
        frames.append(layout.facts | {"is_series": value.ndim == 1, "positions": positions})
    entries: dict[int, tuple[int, Plan]] = {}
    for plan in _coded_plans(frames):
        plan["categories"], _ = entries.setdefault(id(plan["categories"]), (len(entries), plan["categories"]))
    stored = [column.stored(starts) for column in columns.values()]
    table = pa.Table.from_arrays(
        [
            pa.array(numpy_for_pandas().arange(len(values), dtype="int32").repeat(lengths)),
            *(column.array for column in stored),
        ],
        names=pandas_frame.distinct([_NUMBER_COLUMN, *(name for name, _ in columns)]),
    )
    facts = [starts, frames, [column.plan for column in stored], [packed for _, packed in entries.values()]]
    footer = pandas_frame.pack_facts(dict(zip(_FACTS, facts, strict=True)))
    return parquet.write(table.schema, [table], file, footer={"stack": footer})


def _read(source: Source) -> list[Any]:
    reader = parquet.Reader.of_whole(source)
    starts, frames, plans, entries = itemgetter(*_FACTS)(pandas_frame.unpack_facts(reader.noted("stack")))
    entries = [packed | {"unpacked": pandas_columns.unpack_small(packed)} for packed in entries]
    for plan in _coded_plans(frames):
        plan["categories"] = entries[plan["categories"]]
    spans: list[list[slice]] = [[] for _ in plans]
    for frame, rows in zip(frames, starmap(slice, pairwise(starts)), strict=True):
        for position in frame["positions"]:
            spans[position].append(rows)
    shares = list(map(_shares, reader.table().columns[1:], plans, spans))
    return [_assemble(frame, [next(shares[position]) for position in frame["positions"]]) for frame in frames]


def _shares(column: Any, plan: Plan, spans: list[slice]) -> Iterator[Any]:
    """Undo ``_Column.stored``."""
    lengths = [rows.stop - rows.start for rows in spans]
    if not plan:
        return map(column.__getitem__, spans)
    if sum(lengths) < len(column):
        column = parquet.pyarrow().chunked_array(items_of(column[rows].chunks for rows in spans), column.type)
    whole = numpy_for_pandas().asarray(pandas_columns.from_arrow(column, plan))
    return (whole[start:end].copy() for start, end in pairwise(accumulate(lengths, initial=0)))


def _assemble(facts: Plan, shares: list[Any]) -> Any:
    frame = pandas_frame.assemble(facts, shares, _restore)
    return pandas_frame.series_of(frame) if facts["is_series"] else frame


def _restore(share: Any, plan: Plan) -> Any:
    if plan:
        return pandas_columns.from_arrow(share, plan)
    # pandas would guess the dtype of a bare array of objects anew.
    return pandas().Series(share, dtype=object, copy=False) if share.dtype.kind == "O" else share


STACK = parquet.parquet_format("pandas stack", write=_write, read=_read)
