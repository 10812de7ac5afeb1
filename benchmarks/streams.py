"""Values that do not fit in memory."""

import os
import tempfile
from functools import partial

from benchmarks import contenders, data
from benchmarks.measure import best, in_fresh_process, once
from benchmarks.report import ratio, table

_ROW_BYTES = 1000


def _records(size):
    return ({"id": n, "text": f"{n:010}" * (_ROW_BYTES // 10 - 2)} for n in range(size // _ROW_BYTES))


def _batches(size):
    import pyarrow

    schema = pyarrow.schema([("blob", pyarrow.binary())])
    batches = (
        pyarrow.record_batch([[os.urandom(_ROW_BYTES) for _ in range(1000)]], schema) for _ in range(size // 10**6)
    )
    return pyarrow.RecordBatchReader.from_batches(schema, batches)


def _file(size):
    from airflow.providers.common.io_xcom import store_file
    from support.backend import in_task

    with tempfile.NamedTemporaryFile() as source, in_task():
        source.truncate(size)
        return store_file(source.name)


def _read_file(path):
    with path.open("rb", block_size=16 * 2**20) as file:
        return sum(map(len, iter(lambda: file.read(2**20), b"")))


_KINDS = {
    "generator": (_records, lambda stream: sum(1 for _ in stream)),
    "Arrow reader": (_batches, lambda reader: sum(map(len, reader))),
    "store_file": (_file, _read_file),
}


def _round_trip(kind, size):
    ours, (source, drain) = contenders.ours(), _KINDS[kind]
    # Imports and the S3 client are not the stream's memory.
    drain(ours.pull(ours.push(source(10**6))))
    push, row = once(lambda: ours.push(source(size)))
    pull, _ = once(lambda: drain(ours.pull(row)))
    ours.remove(row)
    return [row["__data__"]["size"] / 1e6, push.wall, push.megabytes, pull.wall, pull.megabytes]


def _chosen_formats(count):
    from airflow.providers.common.io_xcom import store_as
    from support.backend import in_task

    ours, stock, records = contenders.ours(), contenders.stock(), list(data.nested_records(count))

    def costs(backend, prepare):
        row = backend.push(prepare())
        return best(lambda: backend.push(prepare())).cpu, best(lambda: list(backend.pull(row)), 2).cpu

    def generator():
        yield from records

    theirs, found = costs(stock, lambda: records), {}
    with in_task():
        for name in ("json", "jsonl", "parquet"):
            found[name, "list"] = costs(ours, partial(store_as, records, name))
            found[name, "generator"] = costs(ours, lambda name=name: store_as(generator(), name))
    return [[*case, *(cpu * 1000 for cpu in mine), *map(ratio, theirs, mine)] for case, mine in found.items()]


def chosen_formats(places, options):
    count = 200_000 // options.shrink
    rows = in_fresh_process(places.env(), _chosen_formats, count)
    table(f"store_as, for {count:,} nested records", ["Format", "From", "Push ms", "Pull ms", "Push", "Pull"], rows)


def streaming(places, options):
    size = 10**9 // options.shrink
    rows = (
        [kind, store, *in_fresh_process(places.env(store), _round_trip, kind, size)]
        for store in ("folder", "S3")
        for kind in _KINDS
    )
    table("Streams", ["Source", "Store", "MB", "Push s", "Push memory MB", "Pull s", "Pull memory MB"], rows)
