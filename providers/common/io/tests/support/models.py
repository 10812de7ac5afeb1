"""Classes for values. The tests' allow list names those that start with ``Allowed``."""

import dataclasses
import enum
from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple

import attrs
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
