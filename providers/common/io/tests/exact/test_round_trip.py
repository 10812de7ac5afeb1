import enum
import io
import json
import uuid
from array import array
from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from ipaddress import ip_address, ip_network
from pathlib import Path, PureWindowsPath
from time import gmtime
from types import MappingProxyType
from zoneinfo import ZoneInfo

import jinja2
import markupsafe
import numpy
import pandas
import pendulum
import pydantic
import pytest
import pytz
from airflow.sdk import Asset, ObjectStoragePath
from botocore.response import StreamingBody
from dateutil import tz
from hypothesis import given
from hypothesis import strategies as st

from airflow.providers.common.io_xcom.errors import UnstorableValueError
from airflow.providers.common.io_xcom.reference import Reference
from support import models
from support.backend import facts, is_reference, pull, push
from support.values import RARE_SCALARS, UNCOPYABLE, VALUES, assert_identical

BERLIN = ZoneInfo("Europe/Berlin")


def nested(depth, leaf):
    for level in range(depth):
        leaf = [leaf] if level % 2 else {"k": leaf}
    return leaf


def changed_after_construction():
    order = models.AllowedOrder([models.AllowedLine("a", Decimal("1.10"))], cents=3)
    order.attempts = 2
    return order


EXACT = {
    "nested tuples": {"a": [(1, (2, [3, ()]))]},
    "sets": [{1, 2}, frozenset({"a"}), set()],
    "negative zero": [-0.0, 0.0],
    "whole floats": [1.0, 1e16, 1e300, 5e-324],
    "a bare whole float": 1.0,
    "not finite": [float("nan"), float("inf"), -float("inf"), "NaN", 1],
    "big integers": [2**63, -(2**63) - 1, 10**100],
    "decimals": [Decimal(text) for text in ("1.10", "-0", "0.00", "1E+3", "7", "NaN", "-Infinity", "1E+999999")],
    "decimals beside floats": [{"d": Decimal("0.1000000000000000055"), "f": 0.1, "deep": {"f": [1e22]}}],
    "a decimal with a trailing zero": Decimal("1.10"),
    "fold": [datetime(2026, 10, 25, 2, 30, tzinfo=BERLIN, fold=fold) for fold in (0, 1)],
    "a time that the clocks skip": datetime(2026, 3, 29, 2, 30, tzinfo=BERLIN),
    "other libraries' zones": [
        pytz.timezone("Europe/Paris").localize(datetime(2026, 7, 1)),
        datetime(2026, 7, 1, tzinfo=pytz.utc),
        datetime(2026, 7, 1, tzinfo=tz.tzutc()),
    ],
    "pendulum": [
        pendulum.datetime(2026, 10, 25, 2, 30, tz="Europe/Berlin"),
        pendulum.datetime(2026, 1, 1),
        pendulum.parse("2026-01-01T00:00:00+05:30"),
        pendulum.date(2026, 1, 2),
    ],
    "text that looks like a date": [{"at": "2026-01-01T00:00:00"}, {"at": datetime(2026, 1, 1)}, {"at": None}, {}],
    "other scalars": [date.min, time(1, 2, 3, 4), timedelta(days=-1, microseconds=1), uuid.UUID(int=7), b"\xff"],
    "NUL": {"a\0": "b\0"},
    "lone surrogates": [{"name": "\ud83d \\ud83d"}, {"\udc80": 1}],
    "Airflow's tags": {"outer": {"__classname__": "decimal.Decimal", "__version__": 1, "__data__": "1"}},
    "Airflow's old tags": {"__type": "airflow.providers.common.io_xcom.reference.Reference", "__var": {}},
    "integer keys": {2: "b", 1: {3: (4,)}},
    "keys that collide as text": {1: "a", "1": "b", None: "c", (1, 2): "d"},
    "a text enum as a key": [{"red": 1}, {models.Colour.RED: 2}],
    "enums": [models.Colour.RED, models.Level.HIGH, "red", 3],
    "named tuples": [models.Pair(1, (2,)), namedtuple("Row", "id name")(1, "a")],
    "dict subclasses": [OrderedDict(b=1, a=2), Counter("aab"), defaultdict(list, a=[1]), models.Tagged(a=1)],
    "NumPy scalars": [numpy.int32(1), numpy.float32(0.1), numpy.float64("nan"), numpy.bool_(True), numpy.str_("a")],
    "more NumPy scalars": [numpy.complex64(1 + 2j), numpy.bytes_(b"a\0"), numpy.uint64(2**64 - 1), numpy.float16(0.1)],
    "factories": [defaultdict(Decimal, a=Decimal(1)), defaultdict(Counter, a=Counter("ab")), defaultdict(None)],
    "a factory on the allow list": defaultdict(models.AllowedCounts),
    "values that are their text": [Path("/a/b"), PureWindowsPath("C:/a"), ip_address("::1"), ip_network("10.0.0.0/8")],
    "other standard types": [1 - 2j, Fraction(1, 3), range(1, 9, 2), deque([(1,)], 5)],
    "pandas bins": [pandas.Interval(0, 1.5), pandas.Period("2026-01"), pandas.Period("2026-01-05", "W")],
    "a pendulum interval": pendulum.datetime(2026, 3, 1) - pendulum.datetime(2026, 1, 1),
    "an enum of None beside None": [None, models.Answer.UNKNOWN],
    "libraries' subclasses": [markupsafe.Markup("<b>"), gmtime(0)],
    **{
        f"{type(odd).__name__} amid a long column": [*[plain] * 300, odd, *[plain] * 300]
        for plain, odd in [("a", numpy.str_("a")), ("a", models.Colour.RED), (1, True), (1, models.Level.HIGH)]
    },
    "a flat dataclass": models.AllowedLine("a", 1.5),
    "nested dataclasses": changed_after_construction(),
    "a flat model": models.AllowedNote(text="a"),
    "attrs": [models.AllowedPoint(1, label=(2,))],
    "Pydantic": models.AllowedInvoice(no=1, total="1.10", link="https://example.org/a", extra=(date(2026, 1, 1),)),
    "a class with serialize": {"a": models.AllowedCustom({4: datetime(2026, 1, 1, tzinfo=UTC)})},
    "Airflow's objects": [ObjectStoragePath("file:///a/b"), Asset("s3://lake/a")],
    "a zone inside a model": models.AllowedInvoice(no=1, at=pendulum.datetime(2026, 1, 1, tz="Asia/Tokyo")),
    "deep": nested(150, (Decimal("1.0"),)),
}


@pytest.mark.parametrize("threshold", [-1, 0, 1, 10**6])
@pytest.mark.parametrize("value", EXACT.values(), ids=EXACT)
def test_value_comes_back_exact(folder, value, threshold):
    folder.configure(threshold=threshold)
    row = push(value)
    assert is_reference(row) == (threshold in (0, 1))
    assert_identical(pull(row), value)


@given(value=VALUES)
def test_any_value_comes_back_exact_from_strict_json(folder, value):
    row = push([value])
    assert_identical(pull(row), [value])
    json.loads(folder.read(facts(row)["path"]), parse_constant=pytest.fail)


@given(value=VALUES)
def test_any_value_comes_back_exact_from_the_database(folder, value):
    folder.configure(threshold=-1)
    row = push({"value": value})
    assert_identical(pull(row), {"value": value})
    assert "\\u0000" not in json.dumps(row).replace("\\\\", "")


@given(values=st.lists(VALUES, max_size=8))
def test_any_stream_comes_back_exact(folder, values):
    assert_identical(list(pull(push(iter(values)))), values)


def drifting_records(count):
    """The types of a column change between batches, and within one."""
    odd = {9_000: "n/a", 9_001: None, 17_000: 1.5, count - 1: (1,)}
    return [
        {
            "n": n,
            "ratio": n / 7,
            "total": odd.get(n, Decimal(n) / 4),
            "tags": [datetime(2026, 1, 1, tzinfo=UTC)] * (n % 3),
        }
        for n in range(count)
    ]


@pytest.mark.parametrize(
    "arrange",
    [
        lambda rows: rows,
        tuple,
        lambda rows: {"count": 1.5, "page": {"rows": rows}},
        lambda rows: {str(row["n"]): row for row in rows},
        lambda rows: {row["n"]: row for row in rows},
        lambda rows: [[rows, "x"], rows[:5]],
    ],
    ids=["list", "tuple", "envelope", "mapping", "integer mapping", "irregular"],
)
def test_large_value_with_drifting_types_is_exact_and_unchanged(folder, arrange):
    value = arrange(drifting_records(20_000))
    before = repr(value)
    assert repr(pull(push(value))) == before == repr(value)


def test_file_holds_plain_literals_and_reference_holds_their_types(folder):
    row = push([{"at": datetime(2026, 1, 2, 3, tzinfo=UTC), "total": Decimal("1.10"), "pair": (1, 2)}])
    assert folder.read(facts(row)["path"]) == b'[{"at":"2026-01-02T03:00:00Z","total":1.10,"pair":[1,2]}]'
    assert facts(row)["details"]["columns"] == [
        ["at", "timestamptz"],
        ["total", "decimal(3,2)"],
        ["pair", {"list": "int16"}],
    ]


@pytest.mark.parametrize(
    ("cells", "column_type"),
    [
        ([None, "a"], "string"),
        ([True, None], "boolean"),
        ([0, None], "int16"),
        ([None, -(2**60)], "int64"),
        ([1, None, 0.5], "double"),
        ([0, 0.0], "double"),
        ([1, float("inf")], "double"),
        ([2**53 + 1, 0.5], "json"),
        ([1, True], "json"),
        (["a", 0.5, None], "json"),
        (["a", float("nan")], "json"),
    ],
    ids=repr,
)
def test_column_of_several_plain_types_gets_the_type_that_loses_nothing(folder, cells, column_type):
    records = [{"cell": cell, "beside": Decimal("1.0")} for cell in cells]
    row = push(records)
    assert facts(row)["details"]["columns"][0] == ["cell", column_type]
    assert_identical(pull(row), records)


class Own:
    pass


def local_enum():
    return enum.Enum("Local", "A").A


REFUSED = {
    "a user's object": (Own(), "Make its class a dataclass"),
    "a library's object": (jinja2.Environment(), r"store_file\(path\), or name a Format"),
    "a view": ({"a": 1}.keys(), r"Push list\(...\)"),
    "a read-only mapping": (MappingProxyType({}), r"Push dict\(...\)"),
    "a function": (len, "Push its name"),
    "an array of the standard library": (array("i"), r"Push its tolist\(\)"),
    "a secret": (pydantic.SecretStr("a"), "is a secret"),
    "a local enum that equals no plain value": (local_enum(), "module level"),
    "too many digits": (10**5000, "digits"),
    "a reference": (Reference(path="file:///x", conn_id=None, xcom="", format="json", reader="json"), "own objects"),
}


@pytest.mark.parametrize("threshold", [1, 10**6])
@pytest.mark.parametrize("case", REFUSED)
def test_inexact_value_is_refused_with_its_place(folder, case, threshold):
    folder.configure(threshold=threshold)
    culprit, remedy = REFUSED[case]
    with pytest.raises(UnstorableValueError, match=rf"task 'task'.*value\[700\]\['a'\]\[1\] .*{remedy}"):
        push([{"a": []}] * 700 + [{"a": [None, culprit]}])
    assert folder.files() == []


def test_body_of_a_boto3_response_is_refused_with_its_place(folder):
    with pytest.raises(UnstorableValueError, match=r"value\['Body'\] is an open file"):
        push({"ETag": "a", "Body": StreamingBody(io.BytesIO(b"a"), 1)})


def cycles():
    doubling = []
    doubling += [doubling, doubling]
    parent = {"children": []}
    parent["children"] += [{"parent": parent} for _ in range(50_000)]
    tail = list(range(200_000))
    tail.append(tail)
    return [doubling, parent, tail, nested(201, 0), nested(100_000, 0)]


@pytest.mark.parametrize("index", range(5))
def test_cycles_and_extreme_nesting_are_refused(folder, index):
    with pytest.raises(UnstorableValueError, match="200 levels deep, or contains itself"):
        push(cycles()[index])


@pytest.mark.parametrize("threshold", [1, 10**6])
def test_rare_scalars_come_back_alone_and_together(folder, threshold):
    folder.configure(threshold=threshold)
    values = [*RARE_SCALARS, *UNCOPYABLE, memoryview(b"abcd").cast("B", (2, 2))]
    for value in (*values, values):
        assert_identical(pull(push(value)), value)
