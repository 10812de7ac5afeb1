"""Seeded inputs."""

import gzip
import json
import random
import uuid
from collections import namedtuple
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

from benchmarks import unseen

START = datetime(2026, 1, 1, tzinfo=UTC)
Visit = namedtuple("Visit", "id page seconds")


def nested_records(count):
    draw = random.Random(1)
    for n in range(count):
        yield {
            "id": n,
            "customer": {"name": f"Customer {draw.randrange(9999)}", "country": draw.choice("AB"), "vip": n % 7 == 0},
            "total": round(draw.random() * 999, 2),
            "note": None if n % 3 else "paid late",
            "lines": [
                {"sku": f"S{draw.randrange(999)}", "quantity": draw.randrange(9), "price": round(draw.random() * 99, 2)}
                for _ in range(draw.randrange(1, 4))
            ],
        }


def typed_records(count):
    draw = random.Random(2)
    for n in range(count):
        total = Decimal(draw.randrange(99_999)).scaleb(-2)
        yield {"id": n, "at": START + timedelta(seconds=n * 1.5), "total": total, "share": draw.random(), "by": f"c{n}"}


def irregular_document(size):
    draw, words = random.Random(3), [f"key{n}" for n in range(300)]

    def node(depth):
        kind = draw.random()
        if depth == 0 or kind < 0.3:
            return draw.choice([None, True, draw.randrange(10**6), draw.random(), f"text {draw.randrange(10**6)}"])
        children = [node(depth - 1) for _ in range(draw.randrange(1, 10))]
        return children if kind < 0.65 else {draw.choice(words): child for child in children}

    return {f"section {n}": node(5) for n in range(size // 100)}


def api_descriptions(count):
    """Real documents that botocore ships, until they hold ``count`` operations and shapes."""
    import botocore

    documents = {}
    for service in ("ec2", "sagemaker", "glue", "s3", "iam", "lambda"):
        newest = max(Path(botocore.__path__[0], "data", service).glob("*/service-2.json.gz"))
        documents[service] = found = json.loads(gzip.decompress(newest.read_bytes()))
        if (count := count - len(found["operations"]) - len(found["shapes"])) <= 0:
            break
    return documents


def events(count):
    """Sparse keys, long text and non-ASCII text, in an API's envelope."""
    draw = random.Random(4)
    optional = {"referrer": "https://example.org/a/b?c=d", "error": {"code": 502, "retry": True}, "tags": ["é", "日本"]}
    items = [
        {"ts": 1_767_225_600_000 + n, "message": "request served " * draw.randrange(1, 12), "ms": draw.random() * 90}
        | {key: value for key, value in optional.items() if draw.random() < 0.3}
        for n in range(count)
    ]
    return {"count": count, "next": None, "items": items}


def query_rows(count):
    """What a database hook returns."""
    return [(n, uuid.UUID(int=n), date(2026, 1, 1 + n % 28), Decimal(n) / 4, None) for n in range(count)]


def wide_rows(count):
    draw = random.Random(8)
    cells = (draw.random, lambda: draw.randrange(999), lambda: draw.choice([None, "yes", "no"]))
    return [{f"column{n}": cells[n % 3]() for n in range(120)} for _ in range(count)]


def object_frame(count):
    """What ``read_sql`` returns."""
    import pandas

    return pandas.DataFrame([{"day": row["at"].date(), "total": row["total"]} for row in typed_records(count)])


def mixed_frame(count):
    """What ``DataFrame(records)`` makes of an API's JSON: no Parquet type holds these cells as they are."""
    import pandas

    draw = random.Random(9)
    prices = (draw.choice([n % 50, round(draw.random() * 50, 2)]) for n in range(count))
    return pandas.DataFrame({"id": n, "item": {"price": price, "at": [0, 1.5]}} for n, price in enumerate(prices))


def array_frame(count):
    import pandas

    return pandas.DataFrame({"id": range(count), "vector": list(_array(count * 64).reshape(count, 64))})


def tags_frame(count):
    """What ``read_parquet`` makes of lists of text."""
    import numpy
    import pandas

    tags = [numpy.array(["new", f"tag {n % 999}", "sale"][: n % 4], object) for n in range(count)]
    return pandas.DataFrame({"id": range(count), "tags": tags})


def frame_with_none(count):
    """With None for its nulls, a column of times becomes one of ``Timestamp`` objects."""
    frame = pandas_frame(count).drop(columns="country")
    return frame.assign(at=frame["at"].where(frame["quantity"] > 1)).replace({float("nan"): None})


def small_frames(count):
    whole = pandas_frame(count * 20).drop(columns="country")
    return [whole.iloc[start : start + 20].reset_index(drop=True) for start in range(0, len(whole), 20)]


def pandas_frame(count):
    import numpy
    import pandas

    draw = numpy.random.default_rng(5)
    return pandas.DataFrame(
        {
            "id": numpy.arange(count),
            "at": pandas.date_range(START, periods=count, freq="s"),
            "total": draw.random(count).round(4) * 1000,
            "quantity": draw.integers(0, 20, count),
            "customer": pandas.Series(draw.integers(0, 50_000, count)).map("Customer {}".format),
            "country": pandas.Categorical(draw.choice(["DE", "FR", "JP"], count)),
        }
    )


def _polars_frame(count):
    import polars

    return polars.from_pandas(pandas_frame(count))


def _arrow_table(count):
    return _polars_frame(count).to_arrow(compat_level=_oldest_arrow_types())


def _oldest_arrow_types():
    import polars

    return polars.CompatLevel.oldest()


def _array(count):
    import numpy

    return numpy.random.default_rng(6).random(count)


BUILDERS = {
    "nested records": lambda count: list(nested_records(count)),
    "typed records": lambda count: list(typed_records(count)),
    "irregular document": irregular_document,
    "API descriptions": api_descriptions,
    "events in an envelope": events,
    "tuples from a query": query_rows,
    "records by id": lambda count: {f"id{record['id']}": record for record in nested_records(count)},
    "list of ids": lambda count: [f"order-{n:09}" for n in range(count)],
    "list of floats": lambda count: _array(count).tolist(),
    "wide rows": wide_rows,
    "columns of short values": lambda count: {"id": list(range(count)), "code": [f"x{n}" for n in range(count)]},
    "frame of dates and decimals": object_frame,
    "pandas frame": pandas_frame,
    "frame of mixed cells": mixed_frame,
    "frame of array cells": array_frame,
    "frame of tag cells": tags_frame,
    "frame with None for NaT": frame_with_none,
    "list of small frames": small_frames,
    "named tuples": lambda count: [Visit(n, f"page {n % 99}", n / 8) for n in range(count)],
    "Polars frame": _polars_frame,
    "Arrow table": _arrow_table,
    "NumPy array": _array,
    "bytes": lambda count: random.Random(7).randbytes(count),
} | unseen.BUILDERS

SMALL = {
    "a number": 42,
    "a path": "s3://lake/invoices/2027-01-02/part-0.parquet",
    "a dict": {"status": "done", "rows": 1200, "seconds": 3.25, "tables": ["a", "b"]},
    "20 records": list(nested_records(20)),
    "300 records": list(nested_records(300)),
    "a datetime": START,
    "10 typed records": list(typed_records(10)),
}


def build(name, count):
    return BUILDERS[name](count) if name in BUILDERS else json.loads(Path(name).read_bytes())
