"""What format version 1 stored, under the oldest and the newest Airflow, opens in this release."""

from pathlib import Path

import numpy
import pandas
import pytest

from format_1 import values
from support.backend import pull, restored
from support.values import assert_identical


@pytest.fixture(params=["airflow-3.0", "airflow-3.4"])
def rows(request, s3_server, monkeypatch):
    with restored(Path(__file__).parent / request.param, values.BUCKET, s3_server, monkeypatch) as (_, rows):
        yield rows


def test_json_values_and_records_open(rows):
    for name in ("document", "wrapped"):
        assert_identical(pull(rows[name]), values.DOCUMENT)
    for name in ("records", "stream", "json array", "jsonl list", "parquet list", "parquet stream"):
        assert_identical(list(pull(rows[name])), values.RECORDS)


def test_frames_open(rows):
    (from_pandas, from_polars, table, array), (scan, reader) = pull(rows["frames"]), pull(rows["lazy"])
    pandas.testing.assert_frame_equal(from_pandas, values.PANDAS, check_exact=True)
    numpy.testing.assert_array_equal(array, values.ARRAY, strict=True)
    assert from_polars.schema == scan.collect_schema() == values.POLARS.schema
    assert from_polars.equals(values.POLARS)
    assert scan.collect().equals(values.POLARS)
    assert table == reader.read_all() == values.ARROW


def test_bytes_and_files_open(rows):
    assert (pull(rows["bytes"]), pull(rows["file"]).read_bytes()) == (b"\x00\xff", b"a,b\n")
