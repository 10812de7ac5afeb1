"""Push, pull, edit, push and pull: the edit of a pulled value must come out as that of the original does."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow.providers.common.io_xcom import store_as
from support import frames
from support.backend import in_task, pull, purge, push
from support.frames import assert_same

pytestmark = pytest.mark.filterwarnings("ignore")
# Fewer than the seeded and the long profile ask for: a frame takes ten times as long as a plain value.
fewer = settings(max_examples=30 if settings().derandomize else 2500)


def hop(value):
    row = push(value)
    found = pull(row)
    if isinstance(found, pl.LazyFrame | pa.RecordBatchReader):
        found = found.collect() if isinstance(found, pl.LazyFrame) else found.read_all()
    purge(row)
    return found


def check_chain(value, edit, first_hop=hop, second_hop=hop):
    pulled = first_hop(value)
    assert_same(pulled, value)
    try:
        with warnings.catch_warnings(action="ignore"):
            expected = edit(value)
    except Exception:
        # The library has no such edit for this value.
        return
    assert_same(second_hop(edit(pulled)), expected)


def _overwritten(frame):
    frame = frame.copy(deep=False)
    frame.iloc[0, 0] = frame.iloc[-1, 0]
    return frame


PANDAS_EDITS = [
    lambda frame: frame.iloc[::-1, ::-1],
    lambda frame: frame.iloc[1:],
    lambda frame: frame.reset_index(),
    lambda frame: frame.set_axis(list("abc"[: frame.shape[1]]), axis=1).set_index("a", append=True),
    lambda frame: frame.astype(object),
    lambda frame: frame.replace({np.nan: None}),
    lambda frame: frame.T,
    lambda frame: frame.describe(include="all"),
    lambda frame: frame.sort_index(),
    lambda frame: pd.concat({"train": frame, "test": frame}),
    lambda frame: pd.concat({"train": frame, "test": frame}).iloc[:, 0].unstack(0),
    lambda frame: frame.iloc[:, 0],
    lambda frame: frame.iloc[:, 0].value_counts(dropna=False),
    lambda frame: frame.iloc[:, 0].unique(),
    lambda frame: frame.index,
    lambda frame: frame.to_numpy(),
    _overwritten,
]


@fewer
@given(frames.pandas_frames(), st.sampled_from(PANDAS_EDITS))
def test_pandas(folder, frame, edit):
    check_chain(frame, edit)


@fewer
@given(st.lists(st.integers(1, 3).flatmap(frames.any_cells), min_size=2, max_size=3), st.sampled_from([0, 1]))
def test_long_column_whose_nested_cells_change_their_kind(folder, runs, wrapping):
    wrap = [lambda cell: {"cell": cell}, lambda cell: [cell]][wrapping]
    cells = [wrap(cell) for run in runs for cell in run * (1200 // len(run))]
    frame = pd.DataFrame({"a": frames.objects([None, *cells])})
    assert_same(hop(frame), frame)


ARROW_EDITS = [
    lambda table: table.select(table.column_names[::-1]),
    lambda table: table.slice(1),
    lambda table: table.set_column(0, "a", pa.array(range(len(table)), "i8")),
    lambda table: table.rename_columns(["x"] * table.num_columns),
    lambda table: pa.concat_tables([table, table]),
    lambda table: table.column(0),
    lambda table: table.column(0).combine_chunks() if len(table) else table,
    lambda table: table.combine_chunks().to_batches()[0],
]


@fewer
@given(frames.arrow_tables(), st.sampled_from(ARROW_EDITS), st.booleans())
def test_arrow(folder, table, edit, is_streamed):
    check_chain(table, edit, lambda table: hop(table.to_reader() if is_streamed else table))


POLARS_EDITS = [
    lambda frame: frame.reverse().select(frame.columns[::-1]),
    lambda frame: frame.slice(1).with_row_index(),
    lambda frame: frame.cast({"c0": pl.String}),
    lambda frame: pl.concat([frame, frame], rechunk=False),
    lambda frame: frame.to_series(),
    lambda frame: frame.to_series().rename(""),
]


@fewer
@given(frames.polars_frames(), st.sampled_from(POLARS_EDITS), st.booleans())
def test_polars(folder, frame, edit, is_lazy):
    check_chain(frame, edit, lambda frame: hop(frame.lazy() if is_lazy else frame))


NUMPY_EDITS = [lambda array: array.T, lambda array: array[::-1], np.ravel, lambda array: array.astype(object)]


@fewer
@given(frames.NUMPY_ARRAYS, st.sampled_from(NUMPY_EDITS))
def test_numpy(folder, array, edit):
    check_chain(array, edit)


@st.composite
def records(draw):
    rows = draw(st.integers(1, 12))
    columns = {name: draw(frames.any_cells(rows)) for name in "ab"}
    keys = draw(frames.exactly(st.sampled_from(["ab", "ab", "ba", "a"]), rows))
    return [{name: columns[name][n] for name in names} for n, names in enumerate(keys)]


RECORD_EDITS = [
    lambda rows: rows[::-1],
    lambda rows: [*rows, {"a": 0.5, "c": {}}],
    lambda rows: [{"row": row, "rows": [row, None]} for row in rows],
]


@fewer
@given(records(), st.sampled_from(RECORD_EDITS), st.sampled_from([list, iter]))
def test_parquet_records(folder, rows, edit, arrange):
    def as_parquet(rows):
        # A generator's first rows each make a batch, so a later row can change a column's type.
        with in_task():
            row = push(store_as(arrange(row for row in rows), "parquet"))
        found = list(pull(row))
        purge(row)
        return found

    check_chain(rows, edit, as_parquet, as_parquet)
