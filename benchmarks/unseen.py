"""Seeded inputs that the code was never tuned on. One that it gets tuned on belongs in ``data``."""

import random


def tickets(count):
    """What an issue tracker's API returns."""
    draw, words = random.Random(11), ["timeout", "login", "fails", "after", "upgrade", "größe", "report", "on", "the"]
    return [
        {
            "key": f"OPS-{n}",
            "title": " ".join(draw.choices(words, k=6)),
            "state": draw.choice(["open", "closed", "waiting"]),
            "opened": f"2026-{draw.randrange(1, 13):02}-{draw.randrange(1, 29):02}T09:30:00Z",
            "owner": {"id": draw.randrange(500), "team": draw.choice(words)} if n % 4 else None,
            "labels": draw.sample(words, draw.randrange(4)),
            "hours": round(draw.expovariate(0.1), 1),
            "votes": draw.randrange(40),
        }
        for n in range(count)
    ]


def links(count):
    """A graph, as each page's neighbours."""
    draw = random.Random(12)
    return {f"/page/{n}": [draw.randrange(count) for _ in range(draw.randrange(12))] for n in range(count)}


def trips(count):
    import numpy
    import pandas

    draw = numpy.random.default_rng(13)
    start = pandas.Timestamp("2026-03-01") + pandas.to_timedelta(draw.integers(0, 30 * 86400, count), "s")
    return pandas.DataFrame(
        {
            "start": start,
            "end": start + pandas.to_timedelta(draw.integers(60, 4000, count), "s"),
            "latitude": draw.normal(40.7, 0.05, count),
            "longitude": draw.normal(-74, 0.05, count),
            "riders": pandas.array(draw.choice([1, 2, 3, None], count), "Int8"),
            "fare": draw.gamma(3, 5, count).round(2),
            "payment": draw.choice(["card", "cash", "voucher"], count),
            "shared": draw.random(count) < 0.1,
        }
    )


BUILDERS = {"tickets": tickets, "links": links, "trips frame": trips}
