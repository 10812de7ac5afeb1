"""Classes for values. The tests' allow list names those that start with ``Allowed``."""

import dataclasses
import enum
import functools
import itertools
import re
import threading
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, Generic, NamedTuple, TypeVar
from uuid import UUID

import attrs
import numpy
import pydantic


@dataclasses.dataclass(frozen=True)
class AllowedLine:
    sku: str
    price: Any


@dataclasses.dataclass
class AllowedOrder:
    lines: list
    cents: int = 0
    attempts: int = dataclasses.field(default=0, init=False)

    def __post_init__(self):
        self.cents *= 100


@attrs.define
class AllowedPoint:
    x: int
    _label: Any = None


class AllowedInvoice(pydantic.BaseModel):
    number: int = pydantic.Field(alias="no")
    total: Decimal | None = None
    at: datetime | None = None
    link: pydantic.HttpUrl | None = None
    extra: Any = None


class AllowedNote(pydantic.BaseModel):
    text: str


class AllowedLogin(pydantic.BaseModel):
    password: pydantic.SecretStr


@dataclasses.dataclass
class AllowedCustom:
    amount: int

    def serialize(self):
        return {"n": self.amount}

    @staticmethod
    def deserialize(data, version):
        return AllowedCustom(data["n"])


@dataclasses.dataclass
class Forbidden:
    value: Any


class Colour(enum.StrEnum):
    RED = "red"


class Level(enum.IntEnum):
    HIGH = 3


class Pair(NamedTuple):
    left: Any
    right: Any


class Tagged(dict):
    pass


class Answer(enum.Enum):
    UNKNOWN = None


class AllowedCounts(dict):
    pass


class Slotted(list):
    __slots__ = ("source",)


@dataclasses.dataclass
class AllowedBatch(list):
    name: str


@dataclasses.dataclass
class AllowedScaled:
    amount: int
    factor: dataclasses.InitVar[int]

    def __post_init__(self, factor):
        self.amount *= factor
        self.note = f"times {factor}"


@dataclasses.dataclass
class AllowedClient:
    host: str

    def __post_init__(self):
        self.lock, self.numbers, self.calls = threading.Lock(), itertools.count(), 0

    @functools.cached_property
    def session(self):
        return object()


class Address(pydantic.BaseModel):
    city: str
    zip_code: str = pydantic.Field("", serialization_alias="zipCode")


class AllowedCustomer(pydantic.BaseModel, extra="allow"):
    full_name: str = pydantic.Field(serialization_alias="fullName")
    cents: int = 0
    addresses: list[Address] = []
    _visits: int = 0

    @pydantic.field_validator("cents")
    @classmethod
    def _in_cents(cls, amount):
        return amount * 100


class AllowedNames(pydantic.RootModel[list[str]]):
    pass


Item = TypeVar("Item")


class AllowedPage(pydantic.BaseModel, Generic[Item]):
    items: list[Item]


class AllowedReport(pydantic.BaseModel, arbitrary_types_allowed=True):
    """Only Pydantic can write a ``pattern``."""

    pattern: re.Pattern | None = None
    rows: Any = None


class Money(Decimal):
    currency = "EUR"


class PreciseMoment(datetime):
    """Like the timestamps of Google's clients."""

    __slots__ = ("nanosecond",)


class Day(date):
    pass


class Clock(time):
    pass


class Span(timedelta):
    pass


class Digest(bytes):
    pass


class Buffer(bytearray):
    pass


class RowId(UUID):
    pass


class Vector(numpy.ndarray):
    pass
