"""What a pull gives for a stored stream."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from itertools import chain
from typing import Any


class RecordStream(Sequence[Any]):
    """Items that are read from their file, and verified, each time they are iterated.

    It is a sequence so that it can feed ``.expand()``. Indexes and slices read on from where the last one
    began, or from the start to go back.
    """

    def __init__(self, batches: Callable[[], Iterator[list[Any]]], length: int) -> None:
        self._batches, self._length = batches, length
        self._reading: Iterator[list[Any]] | None = None
        # The batches that are at hand, each with the index of its first item.
        self._held: deque[tuple[int, list[Any]]] = deque()
        self._read_up_to = 0

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(self._batches())

    async def __aiter__(self) -> AsyncIterator[Any]:
        batches = self._batches()
        while (batch := await asyncio.to_thread(next, batches, None)) is not None:
            for item in batch:
                yield item

    def __reversed__(self) -> Iterator[Any]:
        yield from self[::-1]

    def __getitem__(self, index: Any) -> Any:
        wanted = range(self._length)[index]
        if isinstance(wanted, int):
            return self._ascending(range(wanted, wanted + 1))[0]
        return self._ascending(wanted) if wanted.step > 0 else self._ascending(wanted[::-1])[::-1]

    def _ascending(self, wanted: range) -> list[Any]:
        if not wanted:
            return []
        # Until this succeeds there is no reader to reuse: one that has raised would look finished.
        reading, self._reading = self._reading, None
        if reading is None or wanted.start < self._held[0][0]:
            reading, self._held, self._read_up_to = self._batches(), deque(), 0
        found: list[Any] = []
        earlier, self._held = self._held, deque()
        while len(found) < len(wanted):
            start, batch = earlier.popleft() if earlier else self._next_batch(reading)
            found += batch[wanted[len(found)] - start : wanted[-1] + 1 - start : wanted.step]
            # A slice that skips items may span far more than it returns, so it keeps only its last batch.
            if not found or wanted.step > 1:
                self._held.clear()
            if found:
                self._held.append((start, batch))
        self._held += earlier
        self._reading = reading
        return found

    def _next_batch(self, reading: Iterator[list[Any]]) -> tuple[int, list[Any]]:
        start, batch = self._read_up_to, next(reading)
        self._read_up_to += len(batch)
        return start, batch

    def __reduce__(self) -> tuple[Any, ...]:
        """Another interpreter may have neither this class nor the store's connection, so it gets a list."""
        return list, (), None, iter(self)

    def __copy__(self) -> RecordStream:
        return RecordStream(self._batches, self._length)

    def __deepcopy__(self, _memo: Any) -> RecordStream:
        return self.__copy__()

    def __repr__(self) -> str:
        return f"<RecordStream of {self._length:,} items>"
