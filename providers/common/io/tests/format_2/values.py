"""The values behind the stored files and rows of this folder. Add to them; never change them."""

from collections import OrderedDict, defaultdict
from datetime import UTC, datetime, time
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pendulum
import polars as pl
import pyarrow as pa
from dateutil import tz

from format_1.values import DOCUMENT, RECORDS
from support import models

BUCKET = "format-2"
FORMATS = "airflow.providers.common.io_xcom.formats.recipes.SPARSE_MATRIX"


def _with_an_attribute():
    value = models.Tagged(a=1)
    value.tag = 1
    return value


OBJECTS = {
    "named tuples": [models.Pair(1, (2,))],
    "state": [models.AllowedScaled(2, 3), _with_an_attribute(), OrderedDict(a=1)],
    "models": [models.AllowedCustomer(full_name="a"), models.AllowedReport(pattern="a+")],
    "factories": [defaultdict(Decimal), defaultdict(models.AllowedCounts)],
    "others": [Path("/a"), range(3), Decimal("0.12345678901234567890")],
    "pandas": [pd.Timestamp(1, tz="Asia/Tokyo"), pd.NaT, pd.NA, pd.Timedelta(1)],
    "NumPy": [np.datetime64(1, "ns"), np.timedelta64(1, "s")],
    "times": [pendulum.duration(months=1), pendulum.time(1), datetime(2026, 1, 1, tzinfo=tz.gettz("Europe/Rome"))],
}
ORDERED = [{"email": "a@example.org", "at": datetime(2026, 1, 1, tzinfo=UTC)}]
IRREGULAR = [{"a": 1}, {"a": 1.5, "b": (1,)}]
PYTHON = {"document": DOCUMENT, "records": RECORDS, "objects": OBJECTS}

_SERIES = pd.Series([1, 2], name="v")
FRAMES = {
    "JSON columns": pd.DataFrame(
        {"n": pd.array([10, 9.5], object), "j": [(1,), "a"], "v": [np.float32([1]), np.float32([])]},
        pd.RangeIndex(10, 12, name="id"),
    ),
    "series": pd.concat({"train": _SERIES, "test": _SERIES}),
    "index": pd.date_range("2026", periods=2, freq=pd.DateOffset(months=1), unit="us"),
    "pandas array": pd.array([1, None]),
    "Polars series": pl.Series("a", [1]),
    "unnamed Polars series": pl.Series([1]),
    "record batch": pa.record_batch({"i": pa.array([(1, 2, 3)], pa.month_day_nano_interval())}),
    "Arrow table": pa.table({"codes": pa.DictionaryArray.from_arrays([1, None], [9, 7, 8], ordered=True)}),
    "Arrow array": pa.array([1]),
    "chunked array": pa.chunked_array([[1]]),
    "array of objects": np.array(["a", None], object),
}
FRAMES["rare cells"] = pd.DataFrame(
    {
        "mixed": [models.Money("1.50"), time(9, tzinfo=ZoneInfo("Europe/Rome")), pa.scalar(1), memoryview(b"a")],
        "views": [{"a": 1}.values()] * 4,
        "spans": pd.array([pd.Timedelta(1), None] * 2, object),
        "NumPy": pd.array([np.int8(1), None] * 2, object),
    }
)
FRAMES["long nested column"] = pd.DataFrame({"item": [{"price": n // 2000 / 2 or 0} for n in range(2100)]})
FRAMES["collections"] = pd.DataFrame({"at": [(1, 2.5), None], "tags": [{"a"}, set()]})
SMALL_FRAMES = [
    *(pd.DataFrame({"n": [n], f"c{n % 2}": pd.Categorical(["b"], ["b", "a"])}, pd.Index([n * 0.5])) for n in range(10)),
    FRAMES["JSON columns"],
    FRAMES["series"],
]
FOLDER = {"_SUCCESS": b"", "part/a.csv": b"a\n1\n"}
SPARSE = [[0.0, 1.5]]
