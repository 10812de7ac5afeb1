"""The columns that the writer records, which are all that SQL knows of a file."""

from collections import namedtuple
from datetime import date
from decimal import Decimal

import pytest

from airflow.providers.common.io_xcom.reference import Reference
from airflow.providers.common.io_xcom.values.source import FileSource
from support import models
from support.backend import facts, pull, push
from support.values import assert_identical


def recorded(value):
    row = push(value)
    source = FileSource(Reference(**{"version": row["__version__"]} | facts(row)))
    return source.reference.table, source.columns


def test_columns_are_in_the_order_of_their_first_row(folder):
    rows = [{"name": "a"}, {"name": "b", "zip": 1, "email": {"y": 1}}, {"email": {"z": 1, "x": 1}, "age": 2}]
    _, columns = recorded(rows)
    assert list(columns) == ["name", "zip", "email", "age"]
    assert list(columns["email"]) == ["y", "z", "x"]


@pytest.mark.parametrize("width", [201, 1000])
@pytest.mark.parametrize(
    "arrange", [lambda row: row, lambda row: [row, row], lambda row: (row,), lambda row: iter([row])]
)
def test_every_key_of_a_wide_row_has_its_own_type(folder, arrange, width):
    cells = {"10-11-12": "string", 2**70 + 1: "int128", 1: "int16", 0.5: "double", date.min: "date", None: "null"}
    row = {f"k{n}": list(cells)[n % len(cells)] for n in range(width)}
    assert list(recorded(arrange(row))[1].items()) == [(name, cells[cell]) for name, cell in row.items()]


def test_mapping_of_ids_to_records_has_no_columns(folder):
    assert recorded({f"id{n}": {"n": n} for n in range(201)}) == ("row", None)


def test_bytes_are_binary(folder):
    assert recorded([{"a": b"x", "b": [bytearray(b"y")]}]) == ("rows", {"a": "binary", "b": ["binary"]})


@pytest.mark.parametrize("row_class", [models.Pair, namedtuple("Row", "left right")])
def test_named_tuples_are_rows_on_every_hop(folder, row_class):
    rows = [row_class(1, Decimal("1.5")), row_class(None, Decimal("20.0"))]
    pulled = pull(push(rows))
    assert recorded(rows) == recorded(pulled) == ("rows", {"left": "int16", "right": "decimal(3,1)"})
    assert_identical(pull(push(pulled)), rows)
