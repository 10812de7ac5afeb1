"""Plans: how to turn a decoded column back into its values. ``docs/storage.rst`` gives the grammar.

They are part of the stored format, as JSON arrays, so a step's meaning can never change.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal, TypeAlias

# A name from one of the ``RESTORE`` tables, and its arguments.
Step: TypeAlias = "tuple[str, *tuple[Any, ...]]"
# How many values, and their plan.
Chunk: TypeAlias = "tuple[int, Plan]"
# A serialized ``Reference``.
PartReference: TypeAlias = dict[str, Any]

Plan: TypeAlias = """(
    tuple[Literal["plain"]]
    | tuple[Literal["nullable", "inside"], Plan]
    | tuple[Literal["fields"], dict[str, Plan]]
    | tuple[Literal["chunks"], list[Chunk]]
    | tuple[Literal["groups"], str, list[Plan]]
    | tuple[Literal["object"], Step, Plan]
    | tuple[Literal["parts"], list[PartReference], list[str], list[Any]]
    | Step
    | None
)"""

# The column is plain JSON and may hold floats. The plan of one that holds none is None.
PLAIN: Plan = ("plain",)


def is_plain(plan: Plan) -> bool:
    return plan is None or plan is PLAIN


def combined(plans: Iterable[Plan], build: Callable[[], Plan]) -> Plan:
    """A whole made of plain parts is plain, so plain values leave nothing to note."""
    needed = list(filter(None, plans))
    if all(map(is_plain, needed)):
        return PLAIN if needed else None
    return build()


def inside(plan: Plan) -> Plan:
    return plan if is_plain(plan) else ("inside", plan)


def chunked(chunks: list[Chunk]) -> Plan:
    return combined((plan for _, plan in chunks), lambda: ("chunks", chunks))


def by_field(plans: dict[str, Plan]) -> Plan:
    return combined(plans.values(), lambda: ("fields", plans))


def parts_in(plan: Any) -> Iterator[tuple[PartReference, str]]:
    """Yield the reference and the first place of each nested value's file. Format version 1 has no places."""
    match plan:
        case ("parts", references, *places):
            yield from zip(references, places[0] if places else [""] * len(references), strict=True)
        case ("nullable" | "inside", inner) | ("object", _, inner) | (int(), inner):
            yield from parts_in(inner)
        case ("fields", inner) | ("chunks", inner) | ("groups", _, inner):
            for child in inner.values() if isinstance(inner, dict) else inner:
                yield from parts_in(child)
