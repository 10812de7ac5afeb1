"""Random pages of one table, each in a random format, from a seed."""

import math
from collections import namedtuple
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from uuid import UUID
from zoneinfo import ZoneInfo

import duckdb
import pandas
import polars
import pyarrow

from airflow.providers.common.io_xcom import store_as

NAMES = ["a", "b", "total", "file_index", "filename", "item_1", "it's", 'q"', "x.y", "é ;--", "{{ ?", "left", "0"]
TEXTS = ["", "SAVE", "10-11-12", "007", "1.5", "NaN", "null", "true", "[1]", '"', "\\", "it's; -- %s ?", "é\n\0😀"]
FLOATS = [0.0, 0.1, 1.4, -2.5, 3.0, 1e300, 5e-324, 0.9452706955539223, math.nan, math.inf, -math.inf]


def _moment(random):
    return datetime(2020, 1, 1) + timedelta(microseconds=random.randrange(10**14))


def _decimal(random, digits, scale):
    return Decimal(f"{random.randrange(-(10**digits), 10**digits)}E-{random.randint(0, scale)}")


SCALARS = [
    lambda random: None,
    lambda random: random.random() < 0.5,
    lambda random: random.randint(-100, 100),
    lambda random: random.randint(-100, 100),
    lambda random: random.choice([2**53 + 1, -(2**63), 2**63 - 1, 7]),
    lambda random: random.choice([2**64 - 1, 2**70 + 1, -(2**127), 10**40, 7]),
    lambda random: random.choice(FLOATS),
    lambda random: random.choice([10, 9.5]),
    lambda random: _decimal(random, 5, 3),
    lambda random: _decimal(random, 15, 12),
    lambda random: _decimal(random, 22, 14),
    lambda random: random.choice(TEXTS),
    lambda random: random.choice(TEXTS),
    lambda random: random.randbytes(random.randint(0, 4)),
    lambda random: random.choice([date.min, date.max, _moment(random).date()]),
    lambda random: random.choice([datetime.min, datetime(9999, 12, 31), _moment(random)]),
    _moment,
    lambda random: _moment(random).replace(tzinfo=random.choice([UTC, ZoneInfo("Asia/Tokyo")])),
    lambda random: random.choice([time.min, _moment(random).time()]),
    lambda random: timedelta(microseconds=random.randint(-(10**13), 10**13)),
    lambda random: UUID(int=random.getrandbits(128)),
]


def _kind(random, depth=0):
    """Return what makes the cells of one column."""
    draw = random.random() if depth < 3 else 1
    if draw < 0.13:
        item = _kind(random, depth + 1)
        cls = random.choice([list, list, tuple])
        return lambda random: cls(_cell(random, item) for _ in range(random.randint(0, 3)))
    if draw < 0.3:
        fields = {name: _kind(random, depth + 1) for name in random.sample([*NAMES, "A", "B"], random.randint(1, 3))}
        return lambda random: _record(random, fields, sparse=random.random() < 0.2)
    if draw < 0.36:
        kinds = [_kind(random, depth + 1), _kind(random, depth + 1)]
        return lambda random: random.choice(kinds)(random)
    return random.choice(SCALARS)


def _cell(random, kind):
    return None if random.random() < 0.15 else kind(random)


def _record(random, kinds, *, sparse):
    return {name: _cell(random, kind) for name, kind in kinds.items() if not sparse or random.random() < 0.7}


def _named_tuples(rows):
    row = namedtuple("Row", rows[0])
    return [row(**fields) for fields in rows]


def _in_nanoseconds(rows):
    frame = pandas.DataFrame(rows)
    times = frame.select_dtypes(["datetime", "datetimetz", "timedelta"])
    return frame.assign(**{name: column.dt.as_unit("ns") for name, column in times.items()})


def _arrow(rows):
    table = pyarrow.Table.from_pylist(rows)
    # Among times Arrow takes an integer for one, which may be out of range.
    table.validate(full=True)
    table.to_pylist()
    return table


def _pandas_on_arrow(rows):
    frame = _arrow(rows).to_pandas(types_mapper=pandas.ArrowDtype)
    # pandas 2.2 damages a list of nulls as it builds the frame.
    for _, column in frame.items():
        pyarrow.array(column.array).validate()
    return frame


@cache
def _duckdb():
    return duckdb.connect(config={"autoinstall_known_extensions": False})


ARRANGEMENTS = {
    "list": list,
    "tuple": tuple,
    "stream": iter,
    "one record": lambda rows: rows[0],
    "named tuples": _named_tuples,
    "json": lambda rows: store_as(iter(rows), "json"),
    "jsonl": lambda rows: store_as(rows, "jsonl"),
    "parquet": lambda rows: store_as(rows, "parquet"),
    "parquet stream": lambda rows: store_as(iter(rows), "parquet"),
    "pandas": pandas.DataFrame,
    "pandas objects": lambda rows: pandas.DataFrame(rows, dtype=object),
    "pandas nullable": lambda rows: pandas.DataFrame(rows).convert_dtypes(),
    "pandas in nanoseconds": _in_nanoseconds,
    "pandas indexed": lambda rows: pandas.DataFrame(rows).set_index("row"),
    "pandas filtered": lambda rows: pandas.DataFrame(rows).query("row != 1"),
    "pandas records": lambda rows: pandas.DataFrame(rows).to_dict("records"),
    "pandas categories": lambda rows: pandas.DataFrame(rows).astype("category"),
    "pandas on arrow": _pandas_on_arrow,
    "pandas from arrow": lambda rows: _arrow(rows).to_pandas(),
    "duckdb": lambda rows: _duckdb().from_arrow(_arrow(rows)),
    "arrow": _arrow,
    "arrow emptied": lambda rows: _arrow(rows).slice(0, 0),
    "arrow reader": lambda rows: _arrow(rows).to_reader(2),
    "polars": lambda rows: polars.from_arrow(_arrow(rows)),
    "polars lazy": lambda rows: polars.from_arrow(_arrow(rows)).lazy(),
}


def random_pages(random):
    """Yield each page's records, which the column ``row`` numbers, and the name of an arrangement."""
    kinds = {name: _kind(random) for name in random.sample(NAMES, random.randint(1, 4))}
    for _ in range(random.randint(1, 4)):
        own = {name: _kind(random) if random.random() < 0.12 else kind for name, kind in kinds.items()}
        own = dict(random.sample(list(own.items()), len(own)))
        count, sparse = random.choice([0, 1, 1, 2, 3, 5, 5, 8, 8, 140]), random.random() < 0.2
        rows = [_record(random, own, sparse=sparse) | {"row": number} for number in range(count)]
        yield rows, random.choice(list(ARRANGEMENTS))
