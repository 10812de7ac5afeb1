import gzip
import io
import json
import os
import re
import sys
import uuid
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy
import pandas
import polars
import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow.providers.common.io_xcom import store_as, store_file
from airflow.providers.common.io_xcom.errors import XComFileError
from airflow.providers.common.io_xcom.preview import column_types, preview
from airflow.providers.common.io_xcom.preview.bounded import MAX_READ_BYTES
from airflow.providers.common.io_xcom.preview.cells import MAX_CELL_CHARACTERS, MAX_COLUMNS, Preview
from airflow.providers.common.io_xcom.values.rows import reference_in
from support.backend import in_task, push

MIB = 2**20
RECORDS = [{"id": n, "name": f"é{n}", "tags": [n, None]} for n in range(50)]
FIRST_TWO = Preview(["id", "name", "tags"], [["0", "é0", "[0,null]"], ["1", "é1", "[1,null]"]])


def stored(value, format=None):
    with in_task():
        return reference_in(push(store_as(value, format) if format else value))


def stock_file(store, data, suffix=""):
    url = f"{store.base}/dag/run/task/{uuid.uuid4()}{suffix}"
    store.write(url.replace("store@", ""), data)
    return reference_in(url)


def bytes_requested(server, size):
    total = 0
    for request in server.requests:
        if request.method == "GET":
            first, last = re.findall(r"\d+", request.headers.get("Range", f"0-{size - 1}"))
            total += min(int(last) + 1, size) - int(first)
    return total


def cut(text):
    return text[: MAX_CELL_CHARACTERS - 1] + "…"


@pytest.mark.parametrize("compression", ["", "gzip", "zstd", "bz2", "xz", "lzma", "zip"])
@pytest.mark.parametrize("format", ["json", "jsonl"])
def test_json_records(folder, format, compression):
    folder.configure(compression=compression)
    assert preview(stored(RECORDS, format), 2) == FIRST_TWO


def test_parquet_from_every_writer(store):
    for value, format in [
        (RECORDS, "parquet"),
        (pyarrow.Table.from_pylist(RECORDS), None),
        (polars.DataFrame(RECORDS), None),
    ]:
        assert preview(stored(value, format), 2) == FIRST_TWO
    frame = pandas.DataFrame({"a": [1.5, None], "b": pandas.Categorical(["x", "y"])})
    assert preview(stored(frame), 5).rows[0] == ["1.5", "x"]


@pytest.mark.parametrize(
    ("value", "columns", "rows"),
    [
        ({"a": 1, "b": {"c": None}, "d": None}, ["a", "b", "d"], [["1", '{"c":null}', None]]),
        ([{"a": 1}, None, {"b": "null"}], ["a", "b"], [["1", None], [None, None], [None, "null"]]),
        ([1, "two", {"a": 3}, None], ["value"], [["1"], ["two"], ['{"a":3}'], [None]]),
        ("text", ["value"], [["text"]]),
        ([], [], []),
        ([{}], [], [[]]),
        (b"one\r\ntwo\n", ["line"], [["one"], ["two"]]),
        (b"", ["line"], []),
        (b"\xff" * 17, ["offset", "bytes"], [["00000000", "ff " * 15 + "ff"], ["00000010", "ff"]]),
        (numpy.array(7), ["value"], [["7"]]),
        (numpy.array([0.1, 2], "float32"), ["value"], [["0.1"], ["2.0"]]),
        (numpy.arange(4).reshape(2, 2), ["0", "1"], [["0", "1"], ["2", "3"]]),
        (numpy.arange(4).reshape(2, 2).T, ["0", "1"], [["0", "2"], ["1", "3"]]),
        (numpy.arange(2).reshape(1, 1, 2), ["0,0", "0,1"], [["0", "1"]]),
        (numpy.zeros((0, 2)), ["0", "1"], []),
        (numpy.array([(1, "x")], [("n", ">i2"), ("s", "U3")]), ["n", "s"], [["1", "x"]]),
    ],
)
def test_shapes_of_value(folder, value, columns, rows):
    assert preview(stored(value), 10) == Preview(columns, rows)


@pytest.fixture
def shown_file(folder, tmp_path):
    def show(name, data, limit=20):
        (tmp_path / name).write_bytes(data)
        with in_task():
            return preview(reference_in(push(store_file(tmp_path / name))), limit)

    return show


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.csv", 'name,total\n"Müller; ""A""","1,5"\n"two\nlines",\n'),
        ("A.CSV", '\ufeffname;total\r\n\r\n"Müller; ""A""";1,5\r\n"two\nlines"\r\n'),
        ("a.csv", 'name, total\n  \n"Müller; ""A""", "1,5"\n"two\nlines",\n'),
        ("a.tsv", 'name\ttotal\n"Müller; ""A"""\t1,5\n"two\nlines"\t'),
    ],
)
def test_a_csv_is_shown_as_columns(shown_file, name, data):
    assert shown_file(name, data.encode()) == Preview(["name", "total"], [['Müller; "A"', "1,5"], ["two\nlines", ""]])


def test_a_csv_loses_no_cell_that_has_no_heading(shown_file):
    assert shown_file("a.csv", b"Title\na,b\n1,2\n") == Preview(["Title", ""], [["a", "b"], ["1", "2"]])


def test_a_file_is_read_as_its_name_says(shown_file):
    assert shown_file("a.csv.gz", gzip.compress(b"a,b\n1,2\n")) == Preview(["a", "b"], [["1", "2"]])
    polars.DataFrame(RECORDS).write_parquet(written := io.BytesIO())
    assert shown_file("a.parquet", written.getvalue(), 2) == FIRST_TWO


def test_a_folder_is_a_list_of_files(folder, tmp_path):
    (source := tmp_path / "source").mkdir()
    (source / "a.txt").write_text("text")
    with in_task():
        assert preview(reference_in(push(store_file(source))), 5) == Preview(["file", "bytes"], [["a.txt", "4"]])


def test_a_csv_in_another_encoding_says_so(shown_file):
    shown = shown_file("a.csv", "a,b\nü,1".encode("cp1252"))
    assert (shown.rows, "not UTF-8" in shown.note) == ([["\ufffd", "1"]], True)


@pytest.mark.parametrize(
    ("name", "data", "extent"),
    [
        ("a.csv", b"a,b\n" * 301, "First 20 of 300 rows."),
        ("a.csv", b"a,b\n" * 21, "20 rows."),
        ("a.csv", b"a,b\n" * MIB, "First 20 rows. The file has more."),
        ("a.csv", b"", "0 rows."),
        ("a.txt", b"a,b\n" * 301, "First 20 of 301 lines."),
        ("a.txt", b"a", "1 line."),
        ("a.bin", bytes(5120), "First 320 of 5,120 bytes. This is not UTF-8 text."),
        ("a.bin", bytes(MIB), "First 320 of 1,048,576 bytes. This is not UTF-8 text."),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_says_what_was_left_out(shown_file, name, data, extent):
    assert shown_file(name, data).extent == extent


def test_a_value_says_what_was_left_out(folder):
    for value in (RECORDS, iter(RECORDS), pyarrow.Table.from_pylist(RECORDS), numpy.arange(50)):
        assert preview(stored(value), 20).extent == "First 20 of 50 rows."
    long = json.dumps(RECORDS * 1000).encode()
    assert preview(stock_file(folder, long), 20).extent == "First 20 rows. The file has more."


def test_a_document_is_a_tree(folder):
    shown = preview(stored({"name": "a: [b],", "sum": Decimal("1.10"), "none": {}, "items": [{"a": None}, 2, 3]}), 1)
    assert shown.tree == [
        "{",
        '  "name": "a: [b],",',
        '  "sum": 1.10,',
        '  "none": {},',
        '  "items": [',
        "    {",
        '      "a": null',
        "    },",
        "    … 2 more",
        "  ]",
        "}",
    ]
    assert shown.extent == "Part of one document. The file has more."
    assert preview(stored({"items": [1]}), 1).extent == "One document."


@pytest.mark.parametrize("format", ["json", "parquet"])
def test_nested_and_long_cells_can_be_expanded(folder, format):
    shown = preview(stored([{"short": "[a, b]", "long": "x" * 300, "nested": {"a": [1]}}], format), 1)
    assert shown.expanded == [(0, 1, "x" * 300), (0, 2, '{\n  "a": [\n    1\n  ]\n}')]


@pytest.mark.parametrize(("name", "heading"), [("city", "city"), (None, "(index)")])
def test_a_wide_frames_index_comes_first(folder, name, heading):
    frame = pandas.DataFrame({f"c{n}": [n] for n in range(150)}, pandas.Index(["Oslo"], name=name))
    shown = preview(stored(frame), 1)
    assert (shown.columns[:2], shown.rows[0][:2]) == ([heading, "c0"], ["Oslo", "0"])


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=9),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
        max_leaves=12,
    ),
    st.booleans(),
)
def test_a_tree_spells_its_document(folder, value, escaped):
    text = json.dumps({"value": value}, ensure_ascii=escaped)
    tree = preview(stock_file(folder, text.encode()), 20).tree
    assert "\n".join(tree) == json.dumps({"value": value}, ensure_ascii=False, indent=2)


def test_numbers_keep_the_spelling_of_the_file(store):
    numbers = [
        "1.10",
        "1E+400",
        "1234567890123456.78",
        "-0.0",
        "123456789012345678901234567890",
        "NaN",
        "-Infinity",
        "[1.50,2e0]",
    ]
    data = f"[ {' , '.join(numbers)} ]".encode()
    for reference in (stock_file(store, data), stock_file(store, gzip.compress(data), ".gz")):
        assert preview(reference, 10).rows == [[number] for number in numbers]
    assert preview(stored([{"total": Decimal("1.10")}]), 1).rows == [["1.10"]]


def test_parquet_cells_keep_their_precision(folder):
    cells = {
        "0.1": pyarrow.array([0.1], pyarrow.float32()),
        "1.10": [Decimal("1.10")],
        "1970-01-01 00:00:00.000000001": pyarrow.array([1], pyarrow.timestamp("ns")),
        "2026-01-02 00:00:00.000000Z": [datetime(2026, 1, 2, tzinfo=UTC)],
        "2026-01-02": [date(2026, 1, 2)],
        "1000000 us": [timedelta(seconds=1)],
        "0x00ff": [b"\0\xff"],
        "true": [True],
        '{"a":["x"]}': [{"a": ["x"]}],
        '[{"key":"k","value":1}]': pyarrow.array([[("k", 1)]], pyarrow.map_(pyarrow.string(), pyarrow.int8())),
        str(uuid.UUID(int=1)): pyarrow.array([uuid.UUID(int=1).bytes], pyarrow.uuid()),
    }
    assert preview(stored(pyarrow.table(cells)), 1) == Preview(list(cells), [list(cells)])


def test_parquet_columns_with_confusable_names(folder):
    table = pyarrow.table([[{"b": 1}], [2], [3], [4]], names=["a", "a.b", "c", "c"])
    assert preview(stored(table), 1).rows == [['{"b":1}', "2", "3", "4"]]


def test_a_named_class_is_text_and_is_not_imported(folder):
    value = {"__classname__": "this.Zen", "__version__": 1, "__data__": "\ud800"}
    assert preview(stock_file(folder, json.dumps(value).encode()), 1).rows == [["this.Zen", "1", "\\ud800"]]
    assert "this" not in sys.modules


def test_a_pickled_array_is_not_loaded(folder, tmp_path):
    numpy.save(tmp_path / "objects.npy", numpy.array([{}]), allow_pickle=True)
    reference = replace(stored((tmp_path / "objects.npy").read_bytes()), format="npy")
    assert preview(reference, 1) == Preview(note="The array holds pickled objects, which are never loaded.")


@pytest.mark.parametrize("format", ["json", "jsonl", "parquet"])
def test_long_cells_and_wide_rows_are_cut(folder, format):
    shown = preview(stored([{f"c{n}": "é" * 1000 for n in range(150)}], format), 1)
    assert shown.rows == [[cut("é" * 1000)] * MAX_COLUMNS]
    assert shown.note == "Showing 100 of 150 columns."


def test_json_may_be_cut_at_any_character(folder):
    tail = json.dumps({"key": ["é\n", -1.5e10, None, float("-inf"), {"a": True}], "text": "😀\\", "n": 12})
    for kept in range(len(tail) + 2):
        first = '[{"key": "' + "x" * (4 * MIB - 13 - kept) + '"},'
        reference = stock_file(folder, f"{first}{tail}, {tail}]".encode())
        shown = preview(reference, 3)
        folder.remove(reference.path)
        assert shown.rows[0][0] == cut("x" * 1000)
        assert "too long" in shown.note


LARGE = {
    "json": lambda: stored([{"id": n, "text": os.urandom(500).hex()} for n in range(40_000)]),
    "jsonl": lambda: stored({"id": n, "text": os.urandom(500).hex()} for n in range(40_000)),
    "parquet": lambda: stored(pyarrow.table({"id": range(400_000), "text": [os.urandom(99) for _ in range(400_000)]})),
    "npy": lambda: stored(numpy.arange(5_000_000).reshape(-1, 2)),
    "fortran npy": lambda: stored(numpy.arange(5_000_000).reshape(2, -1).T),
    "bytes": lambda: stored(b"0\n" * 20 * MIB),
}


@pytest.mark.parametrize(("kind", "compression"), [*((kind, "") for kind in LARGE), ("jsonl", "gzip"), ("json", "zip")])
def test_only_the_start_of_a_large_file_is_read(s3, kind, compression):
    s3.configure(compression=compression)
    reference = LARGE[kind]()
    s3.server.reset()
    shown = preview(reference, 20)
    assert (len(shown.rows), shown.rows[0][0], shown.note) == (20, "0", None)
    assert reference.size > 16 * MIB
    assert 0 < bytes_requested(s3.server, reference.size) < (3 * MIB if kind == "parquet" else MIB)


@pytest.mark.parametrize("format", ["json", "jsonl"])
def test_only_the_start_of_one_huge_row_is_read(s3, format):
    reference = stored([{"id": 1, "text": "é\n" * 10 * MIB, "late": 2}], format)
    s3.server.reset()
    shown = preview(reference, 20)
    assert shown.rows == [["1", cut("é\n" * 1000)]]
    assert "too long" in shown.note
    assert bytes_requested(s3.server, reference.size) < 5 * MIB


@pytest.mark.parametrize("make", [lambda: os.urandom(MAX_READ_BYTES + MIB), lambda: bytes(70 * MIB)])
def test_a_huge_parquet_cell_is_left_out(s3, make):
    reference = stored(pyarrow.table({"huge": [make()], "id": [1]}))
    s3.server.reset()
    shown = preview(reference, 20)
    assert (shown.columns, shown.rows) == (["id"], [["1"]])
    assert "Showing 1 of 2 columns" in shown.note
    assert bytes_requested(s3.server, reference.size) < 5 * MIB


@pytest.mark.parametrize(
    ("value", "module"),
    [(pyarrow.table({"a": [1]}), "pyarrow.parquet"), (numpy.arange(2), "numpy"), (RECORDS, "zstandard")],
)
def test_a_missing_library_gives_a_note(folder, monkeypatch, value, module):
    folder.configure(compression="zstd")
    reference = stored(value)
    monkeypatch.setitem(sys.modules, module, None)
    shown = preview(reference, 1)
    assert shown.rows == []
    assert "pip install" in shown.note


@pytest.mark.parametrize("size", [100, 5 * MIB])
def test_a_missing_or_shortened_file_raises(store, size):
    reference = stored(b"x" * size)
    store.write(reference.path, b"x" * 10)
    with pytest.raises(XComFileError, match="it has 10 bytes"):
        preview(reference, 1)
    store.remove(reference.path)
    with pytest.raises(XComFileError, match="the file is missing"):
        preview(reference, 1)


def test_a_changed_file_raises(folder):
    reference = stored(RECORDS)
    folder.write(reference.path, folder.read(reference.path).replace(b"1", b"2"))
    with pytest.raises(XComFileError, match="checksum"):
        preview(reference, 1)


@pytest.mark.parametrize("data", [b"", b"[", b"[1,", b"[1 2]", b'[{"a":', b"\xff", b"[oops" + b" " * 5 * MIB], ids=len)
def test_a_broken_stock_file_raises(folder, data):
    with pytest.raises(XComFileError, match="cannot be read"):
        preview(stock_file(folder, data), 10)


@pytest.mark.parametrize("threshold", [0, 1])
def test_column_types(folder, threshold):
    folder.configure(threshold=threshold)
    assert column_types(stored(RECORDS)) == [("id", "BIGINT"), ("name", "VARCHAR"), ("tags", "BIGINT[]")]
    assert column_types(stored(b"bytes")) is None
    assert column_types(stock_file(folder, b"[]")) is None
