"""An object comes back with its whole state, or as plain data where no other process can rebuild its class."""

import copy
import dataclasses
import enum
import json
import pickle
import sys
from collections import defaultdict, namedtuple
from datetime import date
from importlib import import_module

import pandas
import pytest
from sqlalchemy import Column, Integer, create_engine, orm

from airflow.providers.common.io_xcom import compat, inline
from airflow.providers.common.io_xcom.errors import UnstorableValueError
from airflow.providers.common.io_xcom.exact import notes
from support import models
from support.backend import facts, pull, push
from support.values import assert_identical


@pytest.fixture(params=[1, 10**7], ids=["file", "database"])
def hop(folder, request):
    folder.configure(threshold=request.param)
    return lambda value: pull(push(value))


def changed(value, items=None, **attributes):
    if items is not None:
        value.extend(items)
    for name, item in attributes.items():
        object.__setattr__(value, name, item)
    return value


def customer():
    value = models.AllowedCustomer(full_name="a", cents=2, addresses=[{"city": "b"}], since=date.min)
    value._visits = 3
    return value


STATEFUL = {
    "a dataclass that is a list": changed(models.AllowedBatch("a"), range(5000)),
    "an attribute set later": changed(models.AllowedLine("a", 1), checked=date.min),
    "an InitVar": models.AllowedScaled(2, 3),
    "a dict with an attribute": changed(models.Tagged(a=1), tag=(1,)),
    "a list with a slot": [changed(models.Slotted([1]), source="api"), models.Slotted()],
    "a model with unset fields": models.AllowedCustomer(full_name="a"),
    "a model with aliases, a validator, extras and a private attribute": customer(),
    "many models": [customer(), models.AllowedCustomer(full_name="b", cents=0)] * 100,
    "a local row in a model with a validator": models.AllowedCustomer(
        full_name="a", cents=1, row=namedtuple("Row", "a")(1)
    ),
    "an attribute forced on a model": changed(models.AllowedNote(text="a"), seen=1),
    "a root model": [models.AllowedNames(["a"])],
    "an enum in a field of any type": models.AllowedInvoice(no=1, extra=[models.Colour.RED]),
    "a field that only Pydantic can write": [models.AllowedReport(pattern="a+")],
}


@pytest.mark.parametrize("value", STATEFUL.values(), ids=STATEFUL)
def test_whole_state_survives_two_hops(hop, value):
    assert_identical(hop(hop(value)), value)


@orm.registry().mapped
@dataclasses.dataclass
class Mapped:
    __tablename__ = "mapped"
    __sa_dataclass_metadata_key__ = "column"

    id: int = dataclasses.field(metadata={"column": Column(Integer, primary_key=True)})


def test_row_of_an_orm_comes_back_with_its_fields(hop, monkeypatch):
    monkeypatch.setattr(compat.serde(), "_extra_allowed", {f"{__name__}.Mapped"})
    with orm.Session(create_engine("sqlite://")) as session:
        Mapped.__table__.create(session.bind)
        session.execute(Mapped.__table__.insert().values(id=7))
        assert hop(session.query(Mapped).all()) == [Mapped(7)]


def test_generic_model_comes_back_equal(hop):
    page = models.AllowedPage[date](items=["2026-01-02"])
    assert hop(page) == page


def test_frame_in_a_model_gets_its_own_file(hop):
    frame = pandas.DataFrame({"a": [1, 2]})
    pandas.testing.assert_frame_equal(hop(models.AllowedReport(rows=frame)).rows, frame)


def test_secret_in_a_model_is_refused_by_its_name(hop):
    with pytest.raises(UnstorableValueError, match=r"value\[0\]\.password .* is a secret"):
        hop([models.AllowedLogin(password="hunter2")])


def test_constructor_makes_resources_again(hop):
    client = changed(models.AllowedClient("a"), calls=7)
    assert client.session
    pulled = hop(client)
    assert (pulled.host, pulled.calls, pulled.lock.locked(), next(pulled.numbers)) == ("a", 7, False, 0)


@pytest.mark.parametrize("name", ["lock", "other"])
def test_attribute_that_would_be_lost_is_refused(hop, name):
    with pytest.raises(UnstorableValueError, match=rf"value\.{name} is a builtins.object"):
        hop(changed(models.AllowedClient("a"), **{name: object()}))


def local_values():
    @dataclasses.dataclass
    class Point:
        x: int

    class Names(list):
        pass

    return [Point(1), Names("a"), enum.StrEnum("Local", "A").A, defaultdict(lambda: 0, a=1)]


def test_class_made_in_a_function_gives_plain_data(hop):
    assert_identical(hop(local_values()), [{"x": 1}, ["a"], "a", {"a": 1}])


def test_container_with_an_attribute_that_cannot_be_stored_gives_its_items(hop):
    assert_identical(hop(changed(models.Tagged(a=1), parent=object())), {"a": 1})


def test_row_of_a_local_class_can_be_copied_and_sent_to_another_interpreter(hop):
    row = hop(namedtuple("Row", "id name")(1, "a"))
    assert copy.deepcopy(row).name == copy.copy(row).name == "a"
    assert_identical(pickle.loads(pickle.dumps(row)), (1, "a"))


@pytest.fixture
def producer_only(tmp_path, monkeypatch):
    """A module that is not allowed, and that the pulling process has not imported."""
    (tmp_path / "producer_only.py").write_text(
        "import collections, enum\n"
        "Size = enum.IntEnum('Size', 'SMALL')\n"
        "Kind = enum.Enum('Kind', 'PLAIN')\n"
        "Row = collections.namedtuple('Row', 'id')\n"
        "class Counts(dict): pass\n"
    )
    monkeypatch.syspath_prepend(tmp_path)

    def pushed(make):
        row = push(make(import_module("producer_only")))
        del sys.modules["producer_only"]
        return row

    return pushed


def test_class_from_a_module_that_is_not_allowed_gives_the_equal_plain_value(hop, producer_only):
    size, row, counts, by_key = pull(
        producer_only(lambda m: [m.Size.SMALL, m.Row(1), m.Counts(a=1), defaultdict(m.Counts)])
    )
    assert_identical([size, counts, by_key], [1, {"a": 1}, {}])
    assert (row, row.id) == ((1,), 1)
    assert "producer_only" not in sys.modules


def test_class_outside_the_allow_list_with_no_equal_is_not_built(hop, producer_only):
    for row in (push([models.Forbidden((1,))]), producer_only(lambda module: module.Kind.PLAIN)):
        with pytest.raises(ImportError, match="allowed_deserialization_classes"):
            pull(row)


def test_class_outside_the_allow_list_within_an_allowed_one_gives_a_dict(hop):
    assert hop(models.AllowedLine("a", models.Forbidden(1))).price == {"value": 1}
    assert hop(models.AllowedInvoice(no=1, extra=models.Address(city="a"))).extra == {"city": "a", "zip_code": ""}


@pytest.mark.parametrize("step", [["enum"], ["subclass", "str"], ["text"]], ids=str)
def test_name_that_leads_out_of_an_allowed_module_is_not_called(folder, step):
    name = ["pathlib.os"] if step == ["text"] else ["airflow.configuration", "os.path.basename"]
    row = inline.wrap(b'"a/b"', {"plans": notes.pack(["object", [*step, *name], None]), "decimals": False})
    if step[0] == "subclass":
        assert pull(row) == "a/b"
    else:
        with pytest.raises(ImportError):
            pull(row)


def test_file_holds_a_model_by_its_field_names(folder):
    row = push([models.AllowedCustomer(full_name="a")])
    assert json.loads(folder.read(facts(row)["path"])) == [
        {"full_name": "a", "cents": 0, "addresses": [], "_visits": 0}
    ]


def test_parts_are_listed_with_their_places(folder):
    frame = pandas.DataFrame({"a": [1]})
    value = {
        "weights": frame,
        "runs": [None, (iter([1]),)],
        "report": models.AllowedReport(rows=frame + 1),
        "\ud800": 0,
    }
    details = facts(push(value))["details"]
    parts = list(notes.parts(details["notes"]))
    assert {part.place for part in parts} == {"['weights']", "['runs'][1][0]", "['report'].rows"}
    assert sorted(part.reference["path"] for part in parts) == sorted(details["parts"])


def test_objects_that_refer_to_each_other_are_refused(folder):
    order = models.AllowedOrder([models.AllowedOrder([]) for _ in range(50)])
    for line in order.lines:
        line.order = order
    with pytest.raises(UnstorableValueError, match="contains itself"):
        push(order)
