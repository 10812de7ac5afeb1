"""Push and pull, through the hooks that Airflow calls."""

import re
import timeit
from collections import defaultdict
from pathlib import Path

from benchmarks import contenders, data
from benchmarks.measure import in_fresh_process, least, once
from benchmarks.report import ratio, table

SIZES = {
    "nested records": 200_000,
    "typed records": 200_000,
    "irregular document": 200_000,
    "API descriptions": 20_000,
    "events in an envelope": 200_000,
    "tuples from a query": 100_000,
    "named tuples": 200_000,
    "records by id": 100_000,
    "list of ids": 2_000_000,
    "list of floats": 2_000_000,
    "wide rows": 10_000,
    "columns of short values": 1_000_000,
    "tickets": 200_000,
    "links": 200_000,
    "trips frame": 1_000_000,
    "frame of dates and decimals": 200_000,
    "pandas frame": 2_000_000,
    "frame of mixed cells": 100_000,
    "frame of array cells": 20_000,
    "frame of tag cells": 100_000,
    "frame with None for NaT": 100_000,
    "list of small frames": 300,
    "Polars frame": 2_000_000,
    "Arrow table": 2_000_000,
    "NumPy array": 10_000_000,
    "bytes": 100_000_000,
}
_STOCK_REFUSES = ("Polars frame", "Arrow table", "NumPy array", "bytes")
_SLOW_SECONDS = 2


def _round_trips(name, count, peers):
    value = data.build(name, count)
    entrants = {"ours": contenders.ours()} | ({} if peers or name in _STOCK_REFUSES else {"stock": contenders.stock()})
    entrants |= {peer: contenders.PEERS[peer](value) for peer in peers}
    costs, sizes = defaultdict(list), {}

    def round_trip(who, entrant):
        needed = max((cost.megabytes for found in costs.values() for cost in found), default=0)
        cost, handle = once(lambda: entrant.push(value), needed)
        costs[who, "push"].append(cost)
        costs[who, "pull"].append(cost := once(lambda: entrant.pull(handle), needed)[0])
        if who in ("ours", "stock"):
            sizes[who] = handle["__data__"]["size"] if who == "ours" else _size_of(handle)
        entrant.remove(handle)
        return cost.cpu + costs[who, "push"][-1].cpu

    # The first round pays for imports. Taking turns spreads the machine's noise evenly.
    for turn in range(5):
        for who, entrant in list(entrants.items()):
            if round_trip(who, entrant) > _SLOW_SECONDS and turn >= 1:
                del entrants[who]
    return {key: least(found[1:]) for key, found in costs.items()}, sizes


def _size_of(url):
    from airflow.sdk import ObjectStoragePath

    return ObjectStoragePath(url).size()


def _label(name, count):
    return f"{name}, {count:,}" if name in data.BUILDERS else Path(name).name


def _ratios(costs, who, measure="cpu"):
    return [
        ratio(getattr(costs.get((who, step)), measure, None), getattr(costs["ours", step], measure))
        for step in ("push", "pull")
    ]


def _beside_stock(title, results):
    header = ["Value", "MB", "Stock's MB", "Push ms", "Pull ms", "Push", "Pull", "Push, wall", "Pull, wall"]
    rows = (
        [
            label,
            *(sizes[who] / 1e6 if who in sizes else None for who in ("ours", "stock")),
            *(costs["ours", step].cpu * 1000 for step in ("push", "pull")),
            *_ratios(costs, "stock"),
            *_ratios(costs, "stock", "wall"),
            *(costs[who, "push"].megabytes if who in sizes else None for who in ("ours", "stock")),
        ]
        for label, (costs, sizes) in results
    )
    table(title, [*header, "Push memory MB", "Stock's"], rows)


def _cases(options, names):
    return [(name, max(SIZES[name] // options.shrink, min(SIZES[name], 1000))) for name in names]


def _results(env, options, cases, peers=()):
    chosen = (case for case in cases if re.search(options.value, case[0]))
    return [(_label(*case), in_fresh_process(env, _round_trips, *case, peers)) for case in chosen]


def on_a_folder(places, options):
    cases = [*_cases(options, SIZES), ("nested records", 100), ("pandas frame", 100)]
    results = _results(places.env(), options, cases + [(str(file), 0) for file in options.files])
    _beside_stock("On a folder", results)
    if options.chart:
        from benchmarks.chart import draw

        draw(results, options.chart)


def beside_peers(places, options):
    cases = _cases(options, ["nested records", "typed records", "trips frame", "Polars frame", "NumPy array"])
    results = _results(places.env(), options, cases, options.peers)
    table(
        "Beside the peers, on a folder",
        ["Value", *(f"{peer} {step}" for peer in options.peers for step in ("push", "pull"))],
        ([label, *(r for peer in options.peers for r in _ratios(costs, peer))] for label, (costs, _) in results),
    )


def on_s3(places, options):
    cases = [
        *_cases(options, ["tickets", "trips frame", "list of small frames"]),
        ("nested records", 100),
        ("pandas frame", 100),
    ]
    _beside_stock("On S3", _results(places.env("S3"), options, cases))


def compressed(places, options):
    env, cases = places.env(compression="gzip"), _cases(options, ["nested records"])
    _beside_stock("With gzip", _results(env, options, cases))


def _microseconds(action):
    timer = timeit.Timer(action)
    number = max(1, timer.autorange()[0] // 10)
    return min(timer.repeat(9, number)) / number * 1e6


def _small_round_trips():
    rows = []
    for name, value in data.SMALL.items():
        times = []
        for backend in (contenders.ours(), contenders.stock()):
            row = backend.push(value)
            times.append([_microseconds(lambda: backend.push(value)), _microseconds(lambda: backend.pull(row))])  # noqa: B023
        rows.append([name, *times[0], *map(ratio, times[1], times[0])])
    return rows


def small(places, _options):
    rows = in_fresh_process(places.env(threshold=2**20), _small_round_trips)
    table("Small values, in the database", ["Value", "Push µs", "Pull µs", "Push", "Pull"], rows)
