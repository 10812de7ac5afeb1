"""What format version 2 stored opens in this release, and says which version it needs."""

from pathlib import Path

import pytest

from format_2 import values
from support.backend import pull, restored
from support.frames import assert_same
from support.values import assert_identical


@pytest.fixture
def rows(s3_server, monkeypatch):
    with restored(Path(__file__).with_name("stored"), values.BUCKET, s3_server, monkeypatch) as (store, rows):
        store.configure(formats=values.FORMATS)
        yield rows


def test_python_values_open(rows):
    expected = values.PYTHON | {
        "wrapped": values.OBJECTS,
        "ordered": values.ORDERED,
        "irregular parquet": values.IRREGULAR,
        "shared": {"rows": values.PYTHON["records"]},
    }
    for name, value in expected.items():
        assert_identical(pull(rows[name]), value)
    assert_identical(list(pull(rows["parquet stream"])), values.PYTHON["records"])


def test_frames_open(rows):
    for name, frame in values.FRAMES.items():
        assert_same(pull(rows[name]), frame)
    for found in pull(rows["nested frames"]):
        assert_same(found, values.FRAMES["JSON columns"])
    assert_same(pull(rows["small frames"]), values.SMALL_FRAMES)


def test_folder_and_own_format_open(rows):
    folder = pull(rows["folder"])
    assert {name: (folder / name).read_bytes() for name in values.FOLDER} == values.FOLDER
    assert pull(rows["own format"]).toarray().tolist() == values.SPARSE


def test_every_row_has_the_version_that_makes_the_first_release_ask_for_an_upgrade(rows):
    note = rows.pop("ordered")[0]["__key_order__"]
    assert {row["__version__"] for row in (note, *rows.values())} == {2}
