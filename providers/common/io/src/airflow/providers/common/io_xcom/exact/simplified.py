"""What the modules that turn objects into simpler values, and back, have in common."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from airflow.providers.common.io_xcom.exact.columns import Column
from airflow.providers.common.io_xcom.exact.plans import Step
from airflow.providers.common.io_xcom.exact.refusal import Refusal
from airflow.providers.common.io_xcom.exact.scalars import Split


class Simplified(NamedTuple):
    """Values that are still to be lowered, and the step that rebuilds the originals. None leaves them as they are."""

    values: Column
    step: Step | None
    names: tuple[str, ...] | None = None
    """If given, the values are tuples, to be written as objects with these keys."""


# Tells why a column could not be stored, or returns None if it can.
Trial = Callable[[Column], Refusal | None]
Simplifier = Callable[[Column, Trial], Simplified | Split]
# A step's entry in a ``RESTORE`` table takes the scope and the step's arguments, and returns one of these.
Rebuild = Callable[[Column], Column]


def each(build: Callable[[Any], Any] | None) -> Rebuild:
    """Without a way to build, the plain data stands in."""
    return lambda values: list(map(build, values)) if build else values
