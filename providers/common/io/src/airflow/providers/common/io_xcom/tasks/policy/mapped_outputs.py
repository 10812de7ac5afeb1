"""A mapped task's outputs, loaded a little ahead of the task that goes through them."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count
from typing import Any

from airflow.providers.common.io_xcom.compat import policy as internals
from airflow.providers.common.io_xcom.errors import XComFileError
from airflow.providers.common.io_xcom.reference import Reference
from airflow.providers.common.io_xcom.tasks.policy.summary import has_parts
from airflow.providers.common.io_xcom.values.rows import reference_in

_ROWS_PER_REQUEST = 64
_FILES_AHEAD = 16
_BYTES_AHEAD = 16 * 2**20
# A compressed file, or one of unknown size, is taken to hold this many times its size, or this many bytes.
_PACKING_RATIO = 8
_UNKNOWN_BYTES = _BYTES_AHEAD // 4


class LazyXComSequence(internals.lazy_sequence_class()):  # type: ignore[misc]
    """Airflow's own asks for one row, and then waits for one file, at a time."""

    _next_index = -1
    _reading: Iterator[Any] | None = None

    def __iter__(self) -> Iterator[Any]:
        return _loaded(self._rows_from(0))

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return list(_loaded(internals.rows_of(self, index.start, index.stop, index.step)))
        # map, zip and concat go through a sequence by index. A reader that has raised is not used again.
        reading, self._reading = self._reading, None
        if type(index) is not int or index <= 0 or index != self._next_index:
            value = super().__getitem__(index)
            self._next_index = index + 1
            return value
        reading = reading or _loaded(self._rows_from(index))
        for value in reading:
            self._reading, self._next_index = reading, index + 1
            return value
        raise IndexError(index)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another interpreter cannot ask Airflow for the items, so it gets a list."""
        return list, (), None, iter(self)

    def _rows_from(self, first: int) -> Iterator[Any]:
        for start in count(first, _ROWS_PER_REQUEST):
            rows = internals.rows_of(self, start, start + _ROWS_PER_REQUEST)
            yield from rows
            if len(rows) < _ROWS_PER_REQUEST:
                return


def _loaded(rows: Iterable[Any]) -> Iterator[Any]:
    """Yield each row's value in order. An error is raised at the item that it belongs to."""
    ahead: deque[tuple[Any, Future[Any] | None, int]] = deque()
    opened: set[tuple[str, str | None]] = set()
    pool = ThreadPoolExecutor(_FILES_AHEAD, "xcom-ahead")

    def take() -> Any:
        row, loading, _ = ahead.popleft()
        return loading.result() if loading else internals.load_row(row)

    try:
        for row in rows:
            file = _remote_file(row)
            size = _weight(file) if file else 0
            while ahead and (len(ahead) >= _FILES_AHEAD or size + sum(entry[2] for entry in ahead) > _BYTES_AHEAD):
                yield take()
            loading = pool.submit(internals.load_row, row) if file else None
            if file and loading and (store := (file.path.partition("://")[0], file.conn_id)) not in opened:
                # Opening a store asks the supervisor for its connection, and older ones take one request at a time.
                loading.exception()
                opened.add(store)
            ahead.append((row, loading, size))
        while ahead:
            yield take()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _remote_file(row: Any) -> Reference | None:
    try:
        file = reference_in(row)
    except XComFileError:
        # Loading it raises this again, in its turn.
        return None
    return None if file is None or file.path.startswith("file:") else file


def _weight(file: Reference) -> int:
    if file.size is None or has_parts(file):
        return max(_UNKNOWN_BYTES, file.size or 0)
    return file.size * (_PACKING_RATIO if file.compression or file.format == "parquet" else 1)
