"""The values behind the stored files and rows of this folder. Add to them; never change them."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy
import pandas
import polars
import pyarrow

from support import models

BUCKET = "format-1"
AT = datetime(2026, 10, 25, 2, 30, tzinfo=ZoneInfo("Europe/Berlin"), fold=1)
RECORDS = [{"id": 1, "at": AT, "total": Decimal("1.10"), "lines": [{"share": 0.5}]}, {"total": Decimal(2), "id": None}]
DOCUMENT = {
    "mixed": [date(2026, 1, 1), "2026-01-01", None, float("nan"), -0.0, 10**30, "\ud800\0", b"\xff"],
    "containers": [(1, {2}), {3: timedelta(hours=1)}, {None: UUID(int=1)}, models.Pair(1, models.Colour.RED)],
    "objects": [models.AllowedLine("a", datetime(2026, 1, 1, tzinfo=UTC)), models.AllowedNote(text="a")],
    "own format": models.AllowedCustom(1),
}
PANDAS = pandas.DataFrame(
    {
        "kind": pandas.Categorical(["b", None], ["z", "b"], ordered=True),
        "count": pandas.array([1, None]),
        "total": pandas.Series([Decimal("1.10"), numpy.nan], dtype=object),
    }
).set_index(pandas.date_range("2026", periods=2, freq="D", tz=ZoneInfo("Asia/Tokyo"), unit="us"))
POLARS = polars.DataFrame({"kind": polars.Series(["b", None], dtype=polars.Enum(["z", "b"]))})
ARROW = pyarrow.table({"at": pyarrow.array([1, None], pyarrow.timestamp("s"))})
ARRAY = numpy.arange(4, dtype="int16").reshape(2, 2)
