import os
import time
from datetime import datetime, timedelta, timezone

import numpy
import pandas
import pendulum
import pytest
from dateutil import tz

from airflow.providers.common.io_xcom.errors import UnstorableValueError
from support.backend import facts, pull, push
from support.values import assert_identical

AUTUMN = pandas.Timestamp("2026-10-25 01:30", tz="UTC")

TYPED = {
    "timestamp": [
        pandas.Timestamp("2026-01-02"),
        pandas.Timestamp("2026-01-02 03:04:05.5").as_unit("ms"),
        pandas.Timestamp("0001-01-01").as_unit("s"),
        pandas.Timestamp("2026-01-02").as_unit("ns"),
        numpy.datetime64("2026-01-02T03", "h"),
        numpy.datetime64("2026-01-02", "ns"),
        numpy.datetime64("NaT", "us"),
    ],
    "timestamp_ns": [pandas.Timestamp.max, pandas.Timestamp(0), pandas.Timestamp(7), numpy.datetime64(1, "ns")],
    "timestamptz": [
        AUTUMN,
        AUTUMN.tz_convert("Europe/Rome"),
        AUTUMN.tz_convert("dateutil/Europe/Rome"),
        pandas.Timestamp("2026-01-02 03:04:05+05:30"),
        datetime(2026, 10, 25, 2, 30, tzinfo=tz.gettz("Europe/Rome"), fold=1),
        datetime(2026, 1, 1, tzinfo=tz.tzoffset("IST", 19800)),
        datetime(2026, 1, 1, tzinfo=tz.tzoffset(None, -60)),
    ],
    "timestamptz_ns": [pandas.Timestamp(1, tz="Asia/Tokyo"), pandas.Timestamp(0, tz="Asia/Tokyo")],
    "date": [numpy.datetime64("2026-01-02"), numpy.datetime64("2026-03")],
    "time": [pendulum.time(1, 2, 3, 4)],
    "interval": [
        pandas.Timedelta("-1 days 2 hours"),
        pandas.Timedelta(numpy.timedelta64(10**15, "s")),
        numpy.timedelta64(-5, "ms"),
        pendulum.duration(years=1, months=2, weeks=3, hours=4, microseconds=5),
        pendulum.duration(days=-3, seconds=1.5),
    ],
    "interval_ns": [pandas.Timedelta.min, pandas.Timedelta(0), numpy.timedelta64(1, "ns")],
    "int16": [1, numpy.timedelta64(3, "M")],
}


@pytest.mark.parametrize("column_type", TYPED)
def test_library_times_are_exact_and_typed_beside_missing_ones(folder, column_type):
    records = [{"cell": cell} for cell in [pandas.NaT, *TYPED[column_type], None, pandas.NA]]
    row = push(records)
    assert facts(row)["details"]["columns"] == [["cell", column_type]]
    assert_identical(pull(row), records)


@pytest.mark.parametrize("cells", [[pandas.NaT, None], [None, pandas.NA, pandas.NA]])
def test_missing_values_stay_apart_from_none(folder, cells):
    assert_identical(pull(push(cells)), cells)


@pytest.fixture
def in_rome():
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(os.environ, "TZ", "Europe/Rome")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.usefixtures("in_rome")
@pytest.mark.parametrize("threshold", [1, 10**6])
def test_boto3_timestamps_keep_their_instant_and_offset(folder, threshold):
    from botocore.utils import parse_timestamp

    folder.configure(threshold=threshold)
    seconds = [int(AUTUMN.timestamp()) - 3600, int(AUTUMN.timestamp())]
    pulled = pull(push([parse_timestamp(count) for count in seconds]))
    assert [moment.timestamp() for moment in pulled] == seconds
    assert [moment.tzinfo for moment in pulled] == [timezone(timedelta(hours=hours)) for hours in (2, 1)]


@pytest.mark.usefixtures("in_rome")
def test_frame_of_boto3_timestamps_across_a_summer_gets_the_workers_zone_by_name(folder):
    listing = pandas.DataFrame([{"at": datetime(2026, month, 1, tzinfo=tz.tzlocal())} for month in (1, 7)])
    with pendulum.test_local_timezone(pendulum.timezone("Europe/Rome")):
        pulled = pull(push(listing))["at"]
    assert (str(pulled.dt.tz), list(map(str, pulled))) == ("Europe/Rome", list(map(str, listing["at"])))
    with pendulum.test_local_timezone(pendulum.UTC), pytest.raises(UnstorableValueError, match="Use tz_convert"):
        push(listing)
