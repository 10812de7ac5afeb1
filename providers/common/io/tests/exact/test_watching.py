"""An iterator's item is stored as it was when it was yielded, or refused."""

from dataclasses import replace
from itertools import groupby

import numpy
import pytest

from airflow.providers.common.io_xcom import store_as
from airflow.providers.common.io_xcom.errors import UnstorableValueError
from support import models
from support.backend import in_task, pull, push

COUNT = 100


def reusing(wrap):
    row = {}
    for n in range(COUNT):
        row["n"] = n
        yield wrap(row)


WRAPS = {
    "bare": lambda row: row,
    "in a tuple": lambda row: (1, row),
    "deep": lambda row: {"a": [({"b": [row]},)]},
    "in a dataclass": lambda row: replace(models.AllowedLine("a", 0), price=row),
    "in a model": lambda row: models.AllowedInvoice(no=1, extra=row),
    "beside a long integer": lambda row: [2**70, row],
}


@pytest.mark.parametrize("file_format", ["json", "jsonl"])
@pytest.mark.parametrize("wrap", WRAPS.values(), ids=WRAPS)
def test_reused_dict_is_stored_as_it_was_each_time(folder, wrap, file_format):
    with in_task():
        row = push(store_as(reusing(wrap), file_format))
    assert list(pull(row)) == [wrap({"n": n}) for n in range(COUNT)]


def test_groups_of_groupby_are_whole(folder):
    pulled = pull(push(groupby(range(60), lambda n: n // 3)))
    assert [(key, list(group)) for key, group in pulled] == [(n, [3 * n, 3 * n + 1, 3 * n + 2]) for n in range(20)]


def test_array_that_is_reused_late_is_stored_as_it_was(folder):
    def items():
        yield from range(50)
        buffer = numpy.zeros(1)
        for n in range(50, 55):
            buffer[0] = n
            yield buffer

    assert list(pull(push(items()))) == list(range(55))


@pytest.mark.parametrize("later", [1, None, float("inf")])
def test_item_that_changes_late_is_refused(folder, later):
    def items():
        for n in range(COUNT):
            row = {"cells": [float("nan")]}
            yield n, row
            if n == 70:
                row["cells"][0] = later

    with pytest.raises(UnstorableValueError, match=r"item\[70\] changed after the iterator had yielded it"):
        push(items())
    assert folder.files() == []


def test_object_that_is_reused_with_a_new_attribute_is_stored_as_it_was(folder):
    def items():
        order = models.AllowedOrder([])
        for order.number in range(COUNT):
            yield order

    assert [order.number for order in pull(push(items()))] == list(range(COUNT))
