import io
import json
import sys
import uuid
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import polars.testing
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from dateutil import tz
from sklearn.model_selection import train_test_split

from airflow.providers.common.io_xcom.errors import UnstorableValueError, XComFileError
from airflow.providers.common.io_xcom.storage.files import BLOCK_SIZE
from support.backend import facts, pull, purge, push
from support.frames import assert_same
from support.values import assert_identical


def objects(*cells):
    return pd.Series(cells, dtype=object)


PANDAS = {
    "numbers": pd.DataFrame({"i": np.int8([1, 2]), "u": np.uint64([0, 2**63]), "f": np.float32([0.1, np.nan])}),
    "nullable": pd.DataFrame({"i": pd.array([1, None]), "b": pd.array([True, None]), "f": pd.array([None, 0.5])}),
    "NaN beside null": pd.DataFrame({"f": pd.arrays.FloatingArray(np.array([np.nan, 1]), np.array([False, True]))}),
    "unique labels": pd.DataFrame({"a": [1]}).set_flags(allows_duplicate_labels=False),
    "text": pd.DataFrame({"default": ["a", None], "string": pd.array(["a", None], "string")}),
    "object text": pd.DataFrame({"none": objects("a", None, "b"), "nulls": objects(np.nan, "a", None)}),
    "objects": pd.DataFrame(
        {
            "int": objects(1, None),
            "bool": objects(True, np.nan),
            "decimal": objects(Decimal("1.10"), Decimal("2")),
            "date": objects(date(2026, 1, 1), pd.NaT),
            "list": objects([1, None], []),
            "dict": objects({"a": 1}, {"b": "x"}),
            "uuid": objects(uuid.UUID(int=1), None),
            "bytes": objects(b"\xff", None),
            "array": objects(np.float32([1, 2]), np.float32([3])),
            "empty": objects(None, None),
        }
    ),
    "times": pd.DataFrame(
        {
            "s": pd.to_datetime(["2026-01-01", None]).as_unit("s"),
            "ns": pd.to_datetime(["2026-01-01 00:00:00.000000001", None]),
            "zone": pd.to_datetime(["2026-10-25 01:30", None], utc=True).tz_convert("Europe/Berlin"),
            "offset": pd.to_datetime(["2026-01-01T00:00+05:30", None]),
            "delta": pd.to_timedelta([1, None], unit="s"),
            "period": pd.period_range("2026-01", periods=2, freq="M"),
        }
    ),
    "categories": pd.DataFrame(
        {
            "text": pd.Categorical(["b", None], categories=["z", "b", "a"], ordered=True),
            "int": pd.Categorical([3, 1], categories=[3, 2, 1]),
            "bins": pd.cut([1, 99], [0, 2, 5]),
            "days": pd.Categorical(pd.to_datetime(["2026-01-01", None])),
            "none": pd.Categorical([None, None]),
        }
    ),
    "arrow dtypes": pd.DataFrame({"a": pd.array([[1], None], pd.ArrowDtype(pa.list_(pa.int8())))}),
    "arrow integers": pd.DataFrame({"a": pd.array([1, None], "int64[pyarrow]")}),
    "index with a frequency": pd.DataFrame(
        {"a": [1, 2]}, pd.date_range("2026", periods=2, freq="D", tz="UTC", name="a")
    ),
    "stepped range": pd.DataFrame({"a": range(6)}).iloc[1::2],
    "filtered": pd.DataFrame({"a": range(6)}).iloc[[4, 0, 1]],
    "multi-level axes": pd.DataFrame({"k": ["x", "y"], "j": [1, 2], "v": [1, 2]})
    .groupby(["k", "j"])
    .agg(["sum", "max"]),
    "numbered columns": pd.DataFrame(np.eye(2)),
    "mixed labels": pd.DataFrame({"a": [1], 2: [2]}).rename_axis(columns="label"),
    "levels in their own order": pd.concat({"train": pd.DataFrame({"v": [1]}), "test": pd.DataFrame({"v": [2]})}),
    "many sorted entries": pd.concat({"train": (many := pd.DataFrame({"v": 0}, np.arange(2000) * 2)), "test": many}),
    "repeated labels": pd.DataFrame([[1, 2, 3]], columns=["a", "a", "a_1"]),
    "category of UUIDs": pd.DataFrame({"id": pd.Categorical([uuid.UUID(int=2), None, uuid.UUID(int=1)])}),
    "dtypes that Arrow lacks": pd.DataFrame({"z": [1j, 2], "sparse": pd.arrays.SparseArray([0, 7], fill_value=7)}),
    "no rows": pd.DataFrame({"a": pd.Series(dtype="int32"), "c": pd.Categorical([], ["x"]), "o": objects()}),
    "no columns": pd.DataFrame(index=range(2)),
    "nothing": pd.DataFrame(),
    "many rows": pd.DataFrame({"id": range(50_000), "kind": pd.Categorical(["a", "b"] * 25_000)}),
}


@pytest.mark.parametrize("frame", PANDAS.values(), ids=PANDAS)
def test_pandas_frame_comes_back_equal(folder, frame):
    folder.configure(threshold=-1)
    row = push(frame)
    found = pull(row)
    pd.testing.assert_frame_equal(found, frame, check_exact=True, check_index_type=True, check_column_type=True)
    assert_same(found.head(9), frame.head(9))
    assert (facts(row)["format"], facts(row)["rows"]) == ("parquet", len(frame) if frame.shape[1] else 0)


@pytest.mark.parametrize("case", ["nullable", "text", "filtered", "stepped range", "multi-level axes"])
def test_pandas_itself_reads_the_file(folder, case):
    data = folder.read(facts(push(PANDAS[case]))["path"])
    pd.testing.assert_frame_equal(pd.read_parquet(io.BytesIO(data)), PANDAS[case])


def test_engines_read_distinct_integers_and_times_exactly(folder, duck):
    draw = np.random.default_rng(0)
    wide = draw.integers(-(2**63), 2**63 - 1, 70_000)
    frame = pd.DataFrame({"wide": wide, "narrow": wide.astype("int32"), "at": pd.to_datetime(wide // 8, unit="ns")})
    row = push(frame)
    path = facts(row)["path"].removeprefix("file://")
    for found in (pull(row), duck.execute(f"FROM '{path}'").df(), pl.read_parquet(path).to_pandas()):
        pd.testing.assert_frame_equal(found, frame, check_exact=True)


def test_pulled_pandas_frame_keeps_attrs_and_can_be_changed(folder):
    frame = pd.DataFrame(
        {"a": [1, 2], "day": date(2026, 1, 1), "text": objects("a", "b"), "kind": pd.Categorical(["x", "y"])}
    )
    frame.attrs = {"since": date(2026, 1, 1)}
    found = pull(push(frame))
    found.loc[0] = [5, date.max, "c", "y"]
    assert (found.attrs, list(found["a"])) == (frame.attrs, [5, 2])


def test_pulled_frame_of_objects_takes_a_list_as_a_cell_as_the_original_does(folder):
    pulled = pull(push(pd.DataFrame({"a": [0, 1], "b": [2, 3]}, dtype=object)))
    pulled.iloc[0, 0] = [7, 8, 9]
    assert pulled.to_dict("list") == {"a": [[7, 8, 9], 1], "b": [2, 3]}


def test_intervals_of_times_in_a_zone_come_back_as_cells_and_as_categories(folder):
    moments = pd.Series(pd.date_range("2026", periods=4, tz="Europe/Rome"))
    bins = pd.cut(moments, pd.DatetimeIndex(moments[:3]))
    frame = pd.DataFrame({"bin": bins, "span": bins.astype(bins.cat.categories.dtype)})
    assert_same(pull(push(frame)), frame)


def test_pulled_levels_unstack_in_their_order(folder):
    found = pull(push(PANDAS["levels in their own order"])).v.unstack(0)
    assert (list(found), found.values.tolist()) == (["train", "test"], [[1, 2]])


SALES = pd.DataFrame({"v": [1, 2, 3], "id": [10, 11, 12]})


@pytest.mark.parametrize(
    ("value", "first_row"),
    [
        (SALES.set_index("id"), {"id": 10, "v": 1}),
        (SALES[["v"]].set_index(pd.RangeIndex(10, 13, name="id")), {"id": 10, "v": 1}),
        (SALES.set_index("id", append=True), {"id": 10, "v": 1}),
        (SALES.set_index("id", drop=False), {"v": 1, "id": 10}),
        (SALES.groupby("id").agg({"id": "count"}), {"id_1": 10, "id": 1}),
        (SALES.iloc[[2, 0, 1]], {"v": 3, "id": 12}),
        (SALES.set_index("id").v, {"id": 10, "v": 1}),
        (pd.Index([5]), {"0": 5}),
    ],
)
def test_named_levels_are_columns_of_the_table_and_of_the_file(folder, duck, value, first_row):
    row = push(value)
    assert_same(pull(row), value)
    assert [name for name, _ in facts(row)["details"]["columns"]] == list(first_row)
    selected = ", ".join(f'"{name}"' for name in first_row)
    assert duck.sql(f"SELECT {selected} FROM '{facts(row)['path']}'").fetchall()[0] == tuple(first_row.values())


def test_odd_field_is_json_beside_typed_ones_and_no_cell_reaches_the_row(folder, duck):
    frame = pd.DataFrame({"item": [{"price": 10, "code": (731, "secret")}, {"price": 9.5, "code": "secret"}]})
    row = push(frame)
    assert_same(pull(row), frame)
    query = f"SELECT sum(item.price), typeof(first(item.price)), list(item.code) FROM '{facts(row)['path']}'"
    assert duck.sql(query).fetchall()[0] == (19.5, "DOUBLE", ['[731,"secret"]', '"secret"'])
    assert "notes" not in facts(row)["details"]


def test_zone_with_no_name_keeps_its_offset(folder):
    moments = pd.to_datetime(["2026-07-01"], utc=True).tz_convert(tz.tzlocal())
    found = pull(push(moments))
    assert (found[0], found[0].utcoffset()) == (moments[0], moments[0].utcoffset())


def test_array_cells_that_are_views_with_any_stride_keep_their_items(folder):
    records = np.array([(1, 2), (3, 4), (5, 6)], [("a", "i8"), ("b", "i4")])
    frame = pd.DataFrame({"a": [records["a"], np.arange(2)[::-1], np.broadcast_to(np.int64(7), 4)]})
    assert [cell.tolist() for cell in pull(push(frame))["a"]] == [[1, 3, 5], [1, 0], [7] * 4]


def test_output_of_train_test_split_comes_back(folder):
    frame = pd.DataFrame({"size": np.arange(8.0), "kind": list("abababab")})
    parts = train_test_split(frame, frame["kind"], frame.to_numpy(), frame["kind"].to_numpy(object), random_state=0)
    assert_same(pull(push(parts)), parts)


POLARS = pl.DataFrame(
    {
        "i": pl.Series([1, None], dtype=pl.UInt8),
        "f": [float("nan"), None],
        "enum": pl.Series(["b", None], dtype=pl.Enum(["z", "b"])),
        "category": pl.Series(["b", "a"], dtype=pl.Categorical),
        "at": pl.Series([datetime(2026, 1, 1, tzinfo=UTC), None]).dt.convert_time_zone("Asia/Tokyo"),
        "time": [time(1, 2), None],
        "decimal": [Decimal("1.10"), None],
        "nested": [{"a": [1]}, None],
    }
)


@pytest.mark.parametrize("frame", [POLARS, POLARS.clear(), pl.DataFrame()], ids=["typed", "no rows", "nothing"])
def test_polars_frame_comes_back_equal(folder, frame):
    polars.testing.assert_frame_equal(pull(push(frame)), frame)


@pytest.mark.parametrize("rows", [2, 0])
def test_lazy_frame_comes_back_as_a_scan(store, rows):
    row = push(POLARS.lazy().head(rows))
    scan = pull(row)
    assert (type(scan), facts(row)["rows"]) == (pl.LazyFrame, rows)
    polars.testing.assert_frame_equal(scan.collect(), POLARS.head(rows))


ARROW = pa.table(
    {
        "seconds": pa.array([1, None], pa.timestamp("s", "Asia/Tokyo")),
        "day": pa.array([date(2026, 1, 1), None], pa.date64()),
        "codes": pa.DictionaryArray.from_arrays([1, None], [9, 7, 8], ordered=True),
        "words": pa.array(["a", None]).dictionary_encode(),
        "map": pa.array([[("a", 1)], None], pa.map_(pa.string(), pa.int8())),
        "list": pa.array([[1], None], pa.list_(pa.time32("s"))),
    },
    metadata={"source": "test"},
)


@pytest.mark.parametrize("table", [ARROW, ARROW.slice(0, 0), pa.table({})], ids=["typed", "no rows", "nothing"])
def test_arrow_table_and_reader_come_back_equal(store, table):
    reader = pull(push(table.to_reader()))
    assert isinstance(reader, pa.RecordBatchReader)
    for found in (pull(push(table)), reader.read_all()):
        assert (found.schema, found.schema.metadata) == (table.schema, table.schema.metadata)
        assert found.to_pylist() == table.to_pylist()
        assert found.equals(table)


@pytest.mark.parametrize("rows", [1, 3000])
@pytest.mark.parametrize("size", [-1, 2])
def test_lists_with_no_items_of_an_extension_type_come_back(folder, size, rows):
    ids = pa.nulls(rows, pa.list_(pa.large_list(pa.uuid()), size))
    assert_same(pull(push(ids)), ids)


def gross_and_net():
    return pa.table({"gross": [119], "net": [100], "country": pa.array(["DE"]).dictionary_encode()})


@pytest.mark.parametrize("fetch", [pull, lambda row: pq.read_table(facts(row)["path"].removeprefix("file://"))])
def test_edited_table_comes_back_as_edited(folder, fetch):
    table = fetch(push(gross_and_net()))
    edited = table.set_column(2, "country", table["country"].cast("string")).select(["net", "gross", "country"])
    found = pull(push(edited))
    assert (found.to_pylist(), found.schema.metadata) == ([{"net": 100, "gross": 119, "country": "DE"}], None)


def test_stream_with_more_entries_than_its_indices_count_is_refused(folder):
    kind = pa.dictionary(pa.int8(), pa.string())
    batches = [pa.record_batch({"code": pa.array([f"{page} {n}" for n in range(100)], kind)}) for page in range(2)]
    with pytest.raises(UnstorableValueError, match="column 'code'"):
        push(pa.RecordBatchReader.from_batches(batches[0].schema, batches))


RELEASED = {
    "edited": pa.table({"net": [100], "gross": [119], "country": ["DE"]}),
    "edited-with-dictionary": gross_and_net().select(["country", "net"]),
    "nested-dictionary": pa.table({"codes": pa.ListArray.from_arrays([0, 2], pa.array([9, 7]).dictionary_encode())}),
    "frame": pd.DataFrame(
        {
            "id": pd.Categorical([uuid.UUID(int=2), None]),
            "vector": [np.float32([1, 2]), None],
            "bin": pd.cut([1, 99], [0, 2, 5]),
        },
        pd.MultiIndex.from_arrays([["b", "a"], [1, 2]]),
    ),
}


@pytest.mark.parametrize("name", RELEASED)
def test_file_that_format_version_1_wrote_but_misread_opens_right(folder, name):
    """The edited ones were pulled by that version, changed, and pushed again."""
    released = Path(__file__).parent / "released"
    row = json.loads((released / "rows.json").read_text())[name]
    facts(row)["path"] = f"{folder.base}/{name}.parquet"
    folder.write(facts(row)["path"], (released / f"{name}.parquet").read_bytes())
    assert_same(pull(row), RELEASED[name])


@pytest.mark.parametrize(
    "array",
    [np.arange(6).reshape(2, 3).T, np.zeros(2, "i2,U3"), np.array(1.5), np.array([], "M8[s]")],
    ids=["transposed", "records", "scalar", "empty"],
)
def test_array_comes_back_equal_from_a_plain_npy(store, array):
    row = push(array)
    for found in (pull(row), np.load(io.BytesIO(store.read(facts(row)["path"])))):
        np.testing.assert_array_equal(found, array, strict=True)


@pytest.mark.filterwarnings("ignore:Stored array in format")
@pytest.mark.parametrize(
    "dtype",
    [[(f"field {n}", "f8") for n in range(5000)], [("größe 日本", ">i4")], "U0"],
    ids=["more fields than numpy.load allows", "names outside Latin-1", "items of no size"],
)
def test_array_with_an_unusual_header_comes_back_equal(folder, dtype):
    array = np.zeros(3, dtype)
    np.testing.assert_array_equal(pull(push(array)), array, strict=True)


def test_large_array_is_verified_and_can_be_changed(store):
    array = np.arange(BLOCK_SIZE // 8 + 5)
    row = push(array)
    found = pull(row)
    found += 1
    np.testing.assert_array_equal(found, array + 1, strict=True)
    data = store.read(path := facts(row)["path"])
    for damaged, cause in ((data[:-1] + b"\xff", "checksum"), (data + b"\0", "bytes, and")):
        store.write(path, damaged)
        with pytest.raises(XComFileError, match=cause):
            pull(row)


@pytest.mark.parametrize("value", [b"", b"\x00\xff"])
def test_bytes_are_the_file_whatever_the_settings(store, value):
    store.configure(threshold=10**6, compression="gzip")
    row = push(value)
    assert pull(row) == store.read(facts(row)["path"]) == value


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (pd.DataFrame({"bad": [object()]}), "column 'bad'.*object.*Convert such cells"),
        (pl.DataFrame({"bad": pl.Series([object()], dtype=pl.Object)}), "column 'bad'"),
        (
            pa.table(
                {
                    "ok": [1],
                    "bad": pa.UnionArray.from_dense(pa.array([0], "int8"), pa.array([0], "int32"), [pa.array([1])]),
                }
            ),
            "column 'bad'",
        ),
        (pl.DataFrame({"bad": [[{}]]}), "column 'bad'.*no fields"),
        (type("Prices", (pd.DataFrame,), {})(), "Prices. Push pandas.DataFrame"),
        (np.array([object()]), "builtins.object"),
        (np.ma.masked_array([1], [True]), "MaskedArray"),
    ],
)
def test_what_the_format_cannot_hold_is_refused(folder, value, message):
    with pytest.raises(UnstorableValueError, match=message):
        push(value)
    assert folder.files() == []


def test_frames_inside_a_value_get_files_that_go_with_it(folder, duck):
    folder.configure(threshold=-1)
    row = push({"frames": [PANDAS["numbers"], POLARS], "rows": iter([{"a": (1,)}]), "at": date(2026, 1, 1)})
    found = pull(row)
    pd.testing.assert_frame_equal(found["frames"][0], PANDAS["numbers"])
    polars.testing.assert_frame_equal(found["frames"][1], POLARS)
    assert_identical([list(found["rows"]), found["at"]], [[{"a": (1,)}], date(2026, 1, 1)])
    (first,) = duck.sql(f"SELECT frames[1] FROM read_json('{facts(row)['path']}')").fetchall()[0]
    assert duck.sql(f"SELECT sum(i) FROM '{first}'").fetchall()[0] == (3,)
    purge(row)
    assert folder.files() == []


def test_failure_after_a_nested_frame_leaves_no_file(folder):
    with pytest.raises(UnstorableValueError):
        push([POLARS, object()])
    assert folder.files() == []


@pytest.mark.parametrize(
    ("value", "extra"), [(PANDAS["numbers"], "pandas"), (POLARS, "polars"), (ARROW, "pyarrow"), (np.eye(1), "numpy")]
)
def test_missing_library_names_its_extra(folder, value, extra):
    row = push(value)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, extra, None)
        with pytest.raises(ImportError, match=rf"airflow-provider-xcom-files\[{extra}\]"):
            pull(row)
