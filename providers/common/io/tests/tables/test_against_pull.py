"""``xcom_table`` gives the cells that a pull gives, whatever the formats, sizes and pages."""

import json
import math
import shutil
from base64 import b64encode
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from random import Random
from uuid import UUID

import numpy
import pandas
import polars
import pyarrow
from hypothesis import settings

from airflow.providers.common.io_xcom.errors import UnstorableValueError
from support.backend import in_task, pull, push
from support.pages import ARRANGEMENTS, random_pages
from support.sql import of_rows

SQL_TYPES = {datetime: "TIMESTAMP", date: "DATE", time: "TIME", timedelta: "INTERVAL", UUID: "UUID"}


def pushed(rows, arrangement):
    """Push a list if the library cannot build that value, or if the format refuses it."""
    with in_task():
        try:
            value = ARRANGEMENTS[arrangement](rows)
        except Exception:
            return push(rows)
    try:
        return push(value)
    except UnstorableValueError:
        return push(rows)


def names_and_records(value):
    if isinstance(value, pandas.DataFrame):
        frame = value.reset_index() if value.index.name else value
        # Whether NaN is a missing cell is for pandas to say.
        columns = [
            [None if is_missing else cell for cell, is_missing in zip(column.tolist(), column.isna(), strict=True)]
            for _, column in frame.items()
        ]
        return list(frame), [dict(zip(frame, cells, strict=True)) for cells in zip(*columns, strict=True)]
    if isinstance(value, polars.LazyFrame | polars.DataFrame):
        frame = value.lazy().collect()
        return frame.columns, frame.to_dicts()
    if isinstance(value, pyarrow.RecordBatchReader | pyarrow.Table):
        return value.schema.names, pyarrow.table(value).to_pylist()
    records = [value] if isinstance(value, dict) else [getattr(row, "_asdict", lambda r=row: r)() for row in value]
    return [name for record in records for name in record], records


def assert_same(duck, cell, found, kind, *, in_json=False):
    if isinstance(cell, numpy.generic):
        cell = cell.item()
    if isinstance(cell, pyarrow.MonthDayNano):
        cell = timedelta(cell.days, 0, cell.nanoseconds // 1000)
    if cell is None or cell is pandas.NaT or cell is pandas.NA:
        assert found is None
    elif str(kind) == "JSON" and not in_json:
        assert_same(duck, cell, json.loads(found, parse_float=Decimal), kind, in_json=True)
    elif isinstance(cell, dict):
        fields = dict.fromkeys(found, kind) if in_json else dict(kind.children)
        for name in cell.keys() | found.keys():
            assert_same(duck, cell.get(name), found[name], fields[name], in_json=in_json)
    elif isinstance(cell, list | tuple | numpy.ndarray):
        assert isinstance(found, list)
        for item, found_item in zip(cell, found, strict=True):
            assert_same(duck, item, found_item, kind if in_json else kind.children[0][1], in_json=in_json)
    else:
        found = read_literal(duck, cell, found) if in_json else found
        assert isinstance(found, bool) == isinstance(cell, bool)
        assert found == cell or (math.isnan(found) and math.isnan(cell))


def read_literal(duck, cell, literal):
    """JSON lacks most types. It must hold what reads back as the cell."""
    if isinstance(cell, float):
        assert isinstance(literal, str) != math.isfinite(cell)
        return float(literal)
    if isinstance(cell, Decimal):
        return Decimal(literal)
    if isinstance(cell, bytes):
        return cell if literal == b64encode(cell).decode() else literal
    if kind := next((name for cls, name in SQL_TYPES.items() if isinstance(cell, cls)), None):
        zone = "TZ" if getattr(cell, "tzinfo", None) else ""
        return duck.execute(f"SELECT ?::{kind}{zone}", [literal]).fetchall()[0][0]
    return literal


def test_every_cell_and_column_is_that_of_the_pull(folder, duck):
    for seed in range(settings().max_examples):
        compare_with_the_pull(folder, duck, seed)


def compare_with_the_pull(folder, duck, seed):
    random, rows, names, expected = Random(seed), [], {}, []
    shutil.rmtree(folder.root, ignore_errors=True)
    folder.configure(threshold=random.choice([0, 1, 300, 10**9]), compression=random.choice(["", "", "gzip", "zstd"]))
    for page, (records, arrangement) in enumerate(random_pages(random)):
        print(f"Seed {seed}, {arrangement}: {records[:8]}")
        rows.append(pushed(records, arrangement))
        own_names, pulled = names_and_records(pull(rows[-1]))
        names |= dict.fromkeys(own_names)
        expected += [record | {"page": page} for record in pulled]
    expression = of_rows(*rows, index_column="page")
    relation = duck.sql(f"FROM {expression}")
    assert relation.columns == [*names, "page"]
    found = [dict(zip(relation.columns, cells, strict=True)) for cells in relation.fetchall()]
    for record, row in zip(expected, sorted(found, key=lambda row: (row["page"], row["row"])), strict=True):
        for name, kind in zip(relation.columns, relation.types, strict=True):
            # Beside anything but numbers, NaN stands for a missing cell.
            if is_nan(record.get(name)) and row[name] is None and str(kind) not in ("DOUBLE", "FLOAT"):
                continue
            assert_same(duck, record.get(name), row[name], kind)


def is_nan(cell):
    return isinstance(cell, float) and math.isnan(cell)
