"""Spark must see the values that were pushed. It reads as the example does."""

import logging
import math
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import pytest

from airflow.providers.common.io_xcom import store_as
from airflow.providers.common.io_xcom.example_dags.example_spark import local_spark, read_json
from airflow.providers.common.io_xcom.reference import XComId
from airflow.providers.common.io_xcom.tables.spark import schema_text
from support.backend import facts, in_task, push

pytestmark = pytest.mark.production

TOKYO = timezone(timedelta(hours=9))
XCOM = XComId("dag", "run", "task", "return_value")
COLUMNS = {
    "decimals": [Decimal("0.10"), Decimal("-12345678901234567890.123456789"), Decimal("1E+3"), None],
    "integers": [1, -(2**63), 2**63 - 1],
    "floats": [0.1, math.nan, math.inf, -math.inf, -0.0, 1e300, None],
    "dates": [date(2026, 1, 2), date(1500, 3, 1)],
    "naive": [datetime(2026, 3, 29, 2, 30), datetime(2026, 1, 1, 0, 0, 0, 123456)],
    "zoned": [datetime(2026, 1, 1, tzinfo=UTC), datetime(2026, 1, 1, 9, 0, 0, 1, tzinfo=TOKYO)],
    "text": ["2026-01-01", "NaN", "a\nb\u2028é😀", ""],
    "booleans": [True, False, None],
    "nulls": [None, None],
    "nested": [{"at": [date(2026, 1, 1)], "in": {"price": Decimal("1.50")}}, {"at": [], "in": None}, None],
    "lists": [[[1.5], []], [[math.nan]], None],
    "odd `name`.x": [1, 2],
}

# A push to Parquet refuses a column that it cannot hold exactly.
only_json = pytest.mark.parametrize("read", ["json", "jsonl"], indirect=True)


@pytest.fixture(scope="module")
def spark():
    # It says goodbye at exit, when pytest has closed the stream that logs go to.
    logging.getLogger("py4j").setLevel(logging.WARNING)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        with local_spark() as session:
            # A wrong reading of zones would go unseen in UTC.
            session.conf.set("spark.sql.session.timeZone", "Europe/Berlin")
            yield session


@pytest.fixture(params=["json", "jsonl", "parquet"])
def read(request, spark, folder):
    """Push one column in a format, and return it as Spark reads it."""

    def through_spark(name, values):
        with in_task():
            row = push(store_as([{name: value} for value in values], request.param))
        path = facts(row)["path"]
        if request.param == "parquet":
            frame = spark.read.parquet(path)
        else:
            frame = read_json(spark, path, schema_text([(XCOM, row)]))
        return frame.toArrow().column(name).to_pylist()

    return through_spark


def comparable(value):
    """Make NaN equal to itself, and the two zeros differ."""
    if isinstance(value, list):
        return list(map(comparable, value))
    return repr(value) if isinstance(value, float) and (math.isnan(value) or value == 0) else value


@pytest.mark.parametrize("name", COLUMNS)
def test_column_has_the_pushed_values(read, name):
    assert comparable(read(name, COLUMNS[name])) == comparable(COLUMNS[name])


@only_json
def test_float_after_many_integers_is_not_rounded(read):
    assert sum(read("n", [*[1] * 30_000, 0.5])) == 30_000.5


@only_json
def test_integers_beyond_64_bits_are_exact(read):
    assert read("n", [1, 2**100]) == [1, 2**100]


@only_json
def test_mixed_column_is_text(read):
    long = "0.12345678901234567890123456789"
    values = [1.5, "a", {"b": [2**60]}, Decimal(long), None]
    assert read("mixed", values) == ["1.5", "a", f'{{"b":[{2**60}]}}', long, None]


@only_json
@pytest.mark.parametrize("value", [UUID(int=1), time(1, 2, 3)], ids=["uuid", "time"])
def test_uuids_and_times_are_text(read, value):
    assert read("text", [value]) == [str(value)]


@pytest.mark.parametrize("compression", ["", "gzip"])
def test_files_of_a_mapped_task_share_one_schema(spark, folder, compression):
    folder.configure(compression=compression, threshold=0)
    rows = [push(value) for value in ([{"n": 1}], [], iter([{"n": 0.5, "late": "a"}]), {"n": 2})]
    frame = read_json(spark, [facts(row)["path"] for row in rows], schema_text([(XCOM, row) for row in rows]))
    assert sorted((row.n, row.late) for row in frame.collect()) == [(0.5, "a"), (1, None), (2, None)]
