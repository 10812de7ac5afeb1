"""Whole values and streams as JSON, a batch at a time, so that memory stays flat."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import chain, islice
from typing import Any, BinaryIO, NamedTuple, cast

import msgspec

from airflow.providers.common.io_xcom.exact import lowering, notes, plans, scalars, shapes
from airflow.providers.common.io_xcom.exact.collector import collector_paused
from airflow.providers.common.io_xcom.exact.columns import Column
from airflow.providers.common.io_xcom.exact.lowering import Limits, Lowering
from airflow.providers.common.io_xcom.exact.notes import Notes
from airflow.providers.common.io_xcom.exact.parts import Attach, Detach, Detaching, Parts
from airflow.providers.common.io_xcom.exact.plans import Chunk, Plan
from airflow.providers.common.io_xcom.exact.refusal import Refusal
from airflow.providers.common.io_xcom.exact.restoring import Restoring
from airflow.providers.common.io_xcom.exact.shapes import Shape
from airflow.providers.common.io_xcom.exact.watching import Watched
from airflow.providers.common.io_xcom.reference import Table

_BATCH_BYTES = 256 * 1024
# Each column costs a fixed time in each batch, so wide rows need larger ones.
_BYTES_PER_COLUMN = 2048
_FIRST_LIST_BATCH = 128
_READ_BYTES = 256 * 1024
# Typing every nested key would cost more than encoding it, above all in a lone document.
_NESTED_FIELDS = 1000
_DOCUMENT_FIELDS = 200
_DOCUMENT_RECORDS = 16
# A lone dict with more keys than this is a mapping, not a row.
_ROW_FIELDS = 1000

_DECODERS = {False: msgspec.json.Decoder(), True: msgspec.json.Decoder(float_hook=msgspec.Raw)}


class _Batch(NamedTuple):
    data: bytes
    length: int
    plan: Plan
    shape: Shape


class Encoding:
    """Yields one value's JSON in pieces. Once they are all out, its attributes describe the value."""

    def __init__(self, attach: Attach = lambda _value: None) -> None:
        """Without ``attach``, a nested value that needs a file of its own is refused."""
        self._attach = attach
        self._has_decimals = False
        self.rows: int | None = None
        self.table: Table = None
        self.columns: dict[str, Shape] | None = None
        self.shape: Shape = shapes.NULL
        """The type of the rows or items."""
        self.notes: Notes | None = None
        self.row_bytes = 0
        self._bytes = 0
        self._only_dicts = True

    def value(self, value: Any) -> Iterator[bytes]:
        plan, shape = yield from self._any(value, "value", 0)
        self._note(None if plans.is_plain(plan) else notes.pack(plan))
        if isinstance(shape, list):
            self._describe(len(value) if isinstance(value, list | tuple | set | frozenset) else None, shape[0])
        elif isinstance(shape, dict) or isinstance(value, dict):
            self._describe(1, shape)
            # Allow for an envelope's own keys, which are not part of any batch.
            self.table, self.row_bytes = "row", self._bytes + 2**20

    def array(self, items: Iterable[Any]) -> Iterator[bytes]:
        counts, shape = yield from self._array(items, "item")
        plan = plans.inside(plans.chunked(counts))
        self._note(None if plans.is_plain(plan) else notes.pack(plan))
        self._describe(sum(count for count, _ in counts), shape)

    def lines(self, items: Iterable[Any], place: Callable[[int], str] = "item[{}]".format) -> Iterator[bytes]:
        """``place`` names an item in errors, given its position."""
        writer, typed, rows, shape = notes.NotesWriter(), False, 0, shapes.NULL
        for batch in self._batches(items, place, lambda lowered, _: scalars.encode_lines(lowered)):
            yield batch.data
            writer.add([batch.length, batch.plan])
            typed = typed or not plans.is_plain(batch.plan)
            rows, shape = rows + batch.length, batch.shape
        self._note(writer.text() if typed else None)
        self._describe(rows, shape)

    def _note(self, packed: str | None) -> None:
        self.notes = Notes(plans=packed, decimals=self._has_decimals) if packed else None

    def _describe(self, rows: int | None, shape: Shape) -> None:
        self.rows, self.shape = rows, shape
        if isinstance(shape, dict):
            self.table, self.columns = "rows", shape
        elif rows == 0:
            self.table, self.columns = "rows", {}
        elif self._only_dicts and shape == shapes.MIXED:
            self.table = "rows"

    def _any(self, value: Any, place: str, depth: int) -> Generator[bytes, None, tuple[Plan, Shape]]:
        if type(value) is list and (depth == 0 or len(value) > lowering.CHUNK):
            counts, shape = yield from self._array(value, place)
            return plans.inside(plans.chunked(counts)), [shape]
        if type(value) is tuple and depth == 0:
            plan, shape = yield from self._any(list(value), place, depth)
            return ("object", ("collection", "tuple"), plan), shape
        if type(value) is dict and _is_envelope(value, depth):
            fields: dict[str, Plan] = {}
            struct: dict[str, Shape] = {}
            for name, item in value.items():
                yield (b"," if fields else b"{") + scalars.encode(name) + b":"
                fields[name], struct[name] = yield from self._any(item, f"{place}[{name!r}]", depth + 1)
            yield b"}"
            return plans.by_field(fields), struct
        is_mapping = isinstance(value, dict) and _is_mapping(value, depth)
        if is_mapping and type(value) is dict and _has_plain_keys(value):
            counts, _ = yield from self._mapping(value, place)
            return plans.inside(plans.chunked(counts)), shapes.MIXED
        self._only_dicts = False
        limits = Limits(0 if is_mapping else _ROW_FIELDS, _DOCUMENT_FIELDS, _DOCUMENT_RECORDS)
        data, _, plan, shape = self._batch([value], [(place, value)], _encode_only, limits)
        yield data
        return plan, shape

    def _array(self, items: Iterable[Any], place: str) -> Generator[bytes, None, tuple[list[Chunk], Shape]]:
        return _joined(self._batches(items, lambda n: f"{place}[{n}]", lambda batch, _: scalars.encode(batch)), b"[]")

    def _mapping(self, value: dict[str, Any], place: str) -> Generator[bytes, None, tuple[list[Chunk], Shape]]:
        names = list(value)

        def encode(batch: Column, start: int) -> bytes:
            return scalars.encode(dict(zip(names[start : start + len(batch)], batch, strict=True)))

        batches = self._batches(list(value.values()), lambda n: f"{place}[{names[n]!r}]", encode, shapes.MIXED)
        return _joined(batches, b"{}")

    def _batches(
        self,
        items: Iterable[Any],
        place: Callable[[int], str],
        encode: Callable[[Column, int], bytes],
        shape: Shape = shapes.NULL,
    ) -> Iterator[_Batch]:
        """Start small and grow to a steady number of bytes, since one item may be huge.

        Each batch has the shape of all items so far. Once that is mixed, no more types need to be found.
        """
        watched = None if type(items) is list else Watched(items)
        start, size = 0, 2 if watched else _FIRST_LIST_BATCH
        while batch := watched.take(size) if watched else cast("Column", items)[start : start + size]:
            places = ((place(n), item) for n, item in enumerate(batch, start))
            limits = None if shape == shapes.MIXED else Limits(shapes.MAX_FIELDS, _NESTED_FIELDS)
            done = self._batch(batch, places, lambda lowered: encode(lowered, start), limits)  # noqa: B023
            if not isinstance(done.shape, dict) and self._only_dicts:
                self._only_dicts = all(item is None or isinstance(item, dict) for item in batch)
            shape = shapes.merge(shape, done.shape)
            yield done._replace(shape=shape)
            start += len(batch)
            wanted = max(_BATCH_BYTES, len(done.shape) * _BYTES_PER_COLUMN if isinstance(done.shape, dict) else 0)
            size = max(1, min(len(batch) * 16, lowering.CHUNK, len(batch) * wanted // len(done.data)))

    def _batch(
        self,
        batch: Column,
        places: Iterable[tuple[str, Any]],
        encode: Callable[[Column], bytes],
        limits: Limits | None,
    ) -> _Batch:
        parts = Parts(self._attach)

        def attempt(careful: bool) -> Any:
            walk = Lowering(parts, limits or Limits(0, 0), careful=careful)
            lowered, plan, shape = walk.column(batch) if limits else walk.pool(batch)
            self._has_decimals |= walk.has_decimals
            parts.write_waiting()
            try:
                return encode(lowered), plan, shape
            except (ValueError, TypeError):
                if careful:
                    raise
            return None

        try:
            with collector_paused():
                data, plan, shape = attempt(False) or attempt(True)
        except Refusal as refusal:
            raise refusal.within(places) from refusal.__cause__
        except RecursionError:
            raise Refusal(object(), lowering.TOO_DEEP).within(places) from None
        parts.finish_plans(places)
        self._bytes += len(data)
        self.row_bytes = max(self.row_bytes, len(data))
        return _Batch(data, len(batch), plan, shape)


def _joined(batches: Iterator[_Batch], brackets: bytes) -> Generator[bytes, None, tuple[list[Chunk], Shape]]:
    """Make one array or object of those of the batches."""
    counts: list[Chunk] = []
    shape = shapes.NULL
    for batch in batches:
        yield b"," if counts else brackets[:1]
        yield batch.data[1:-1]
        counts.append((batch.length, batch.plan))
        shape = batch.shape
    yield brackets[1:] if counts else brackets
    return counts, shape


def _encode_only(lowered: Column) -> bytes:
    return scalars.encode(lowered[0])


def _has_plain_keys(value: dict[Any, Any]) -> bool:
    return set(map(type, value)) == {str} and not scalars.is_broken_text("".join(value))


def _is_mapping(value: dict[Any, Any], depth: int) -> bool:
    """Tell whether the keys are data, too many to be columns."""
    if len(value) > (_DOCUMENT_FIELDS if depth else _ROW_FIELDS):
        return True
    most, kinds = (_DOCUMENT_RECORDS, dict) if depth else (_DOCUMENT_FIELDS, dict | list)
    return len(value) > most and sum(isinstance(item, kinds) for item in value.values()) > most


def _is_envelope(value: dict[Any, Any], depth: int) -> bool:
    """Tell whether a few keys wrap something large, as in ``{"count": ..., "data": [...]}``."""
    if depth > 1 or len(value) > _DOCUMENT_FIELDS:
        return False
    return any(
        type(item) in (list, dict)
        and (len(item) > lowering.CHUNK or (type(item) is dict and _is_envelope(item, depth + 1)))
        for item in value.values()
    ) and _has_plain_keys(value)


def decode_value(data: bytes | str, noted: Notes | None, detach: Detach) -> Any:
    with collector_paused():
        if noted is None:
            return scalars.decode(data)
        value = _DECODERS[noted["decimals"]].decode(data)
        plan = notes.unpack(noted["plans"])
        return Restoring(Detaching(detach), raw_floats=noted["decimals"]).column([value], plan)[0]


def decode_lines(file: BinaryIO, noted: Notes | None, detach: Detach) -> Iterator[Column]:
    """Yield a stream's items in batches."""
    decoded = _decoded_lines(file, _DECODERS[bool(noted and noted["decimals"])])
    if noted is None:
        yield from decoded
        return
    items = chain.from_iterable(decoded)
    for count, plan in notes.entries(noted["plans"]):
        with collector_paused():
            restoring = Restoring(Detaching(detach), raw_floats=noted["decimals"])
            batch = restoring.column(list(islice(items, count)), plan)
        yield batch


def _decoded_lines(file: BinaryIO, decoder: msgspec.json.Decoder[Any]) -> Iterator[Column]:
    while data := file.read(_READ_BYTES):
        data += file.readline()
        with collector_paused():
            batch = decoder.decode_lines(data)
        yield batch
