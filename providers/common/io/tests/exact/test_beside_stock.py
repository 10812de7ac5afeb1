"""A value that the real stock backend stores, we store: exact, or as what stock gives if its class is out of reach."""

import dataclasses
import enum
import json
import shutil
from collections import UserString, defaultdict
from functools import partial
from types import SimpleNamespace

from airflow.providers.common.io.xcom import backend as stock_module
from hypothesis import event, given
from hypothesis import strategies as st

from support import models
from support.backend import IDS, pull, push
from support.values import RICH_VALUES, VALUES, assert_identical

Stock = stock_module.XComObjectStorageBackend
THRESHOLDS = [1, 10**7]


def through_stock(value):
    for setting in (stock_module._get_base_path, stock_module._get_threshold, stock_module._get_compression):
        setting.cache_clear()
    row = json.loads(json.dumps(Stock.serialize_value(value, **IDS)))
    return Stock.deserialize_value(SimpleNamespace(value=row))


@given(value=RICH_VALUES | VALUES, threshold=st.sampled_from(THRESHOLDS))
def test_what_stock_stores_comes_back_exact(folder, value, threshold):
    folder.configure(threshold=threshold)
    try:
        through_stock(value)
    except Exception:
        event("stock refuses")
    else:
        event("stock stores")
        assert_identical(pull(push(value)), value)
    shutil.rmtree(folder.root, ignore_errors=True)


def out_of_reach():
    class Text(str):
        pass

    class Rows(list):
        pass

    @dataclasses.dataclass
    class Point:
        x: int

    node = models.Tagged(text="a")
    node.parent = UserString("nothing that can be stored")
    return st.sampled_from(
        [
            Text("a"),
            Rows([1]),
            enum.IntEnum("Size", "SMALL").SMALL,
            defaultdict(lambda: 0, a=1),
            defaultdict(partial(int, "1"), a=1),
            node,
            models.AllowedLine("a", Point(1)),
            models.AllowedLine("a", models.Forbidden(1)),
        ]
    )


@given(
    value=st.recursive(
        out_of_reach(), lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from("ab"), inner), max_leaves=4
    ),
    threshold=st.sampled_from(THRESHOLDS),
)
def test_class_that_is_out_of_reach_gives_what_stock_gives(folder, value, threshold):
    folder.configure(threshold=threshold)
    assert_identical(pull(push(value)), through_stock([value])[0])
    shutil.rmtree(folder.root, ignore_errors=True)
