"""What a pull gives for a stored stream."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import Any


class RecordStream(Sequence[Any]):
    """Items that are read from their file, and verified, each time they are iterated.

    It is a sequence so that it can feed ``.expand()``. Indexing reads on from the batch it last reached,
    or from the start to go back.
    """

    def __init__(self, batches: Callable[[], Iterator[list[Any]]], length: int) -> None:
        self._batches, self._length = batches, length
        self._reading: Iterator[list[Any]] | None = None
        self._start = 0
        self._batch: list[Any] = []

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(self._batches())

    def __reversed__(self) -> Iterator[Any]:
        yield from self[::-1]

    def __getitem__(self, index: Any) -> Any:
        wanted = range(self._length)[index]
        if isinstance(wanted, range):
            if wanted.step < 0:
                return list(self)[index]
            return list(islice(self, wanted.start, wanted.stop, wanted.step))
        # Until this succeeds there is no reader to reuse: one that has raised would look finished.
        reading, self._reading = self._reading, None
        if reading is None or wanted < self._start:
            reading, self._start, self._batch = self._batches(), 0, []
        while wanted >= self._start + len(self._batch):
            self._start += len(self._batch)
            self._batch = next(reading)
        self._reading = reading
        return self._batch[wanted - self._start]

    def __repr__(self) -> str:
        return f"<RecordStream of {self._length:,} items>"
