"""Time zones as short labels. ISO text has the offset, but not the zone or the fold."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta, timezone, tzinfo
from itertools import repeat
from operator import attrgetter
from typing import Any
from zoneinfo import ZoneInfo

from airflow.providers.common.io_xcom.exact.columns import Column
from airflow.providers.common.io_xcom.exact.refusal import Refusal

Label = tuple[Any, ...]

NAIVE: Label = ("naive",)
# A nameless ``datetime.timezone``: the text alone restores it.
OFFSET: Label = ("offset",)

_MICROSECOND = timedelta(microseconds=1)


def labels(moments: Column) -> list[tuple[Label, int]]:
    """Return each value's zone and fold, or one such pair when all share it."""
    zones, folds = list(map(attrgetter("tzinfo"), moments)), list(map(attrgetter("fold"), moments))
    identities = list(map(id, zones))
    if identities.count(identities[0]) == len(zones) and not any(folds):
        return [(_label(moments[0]), 0)]
    known = {identity: _label(moment) for identity, moment in dict(zip(identities, moments, strict=True)).items()}
    found = list(zip(map(known.__getitem__, identities), folds, strict=True))
    return found[:1] if len(set(found)) == 1 else found


def _label(moment: datetime) -> Label:
    zone: Any = moment.tzinfo
    if zone is None:
        return NAIVE
    if zone is UTC:
        return OFFSET
    if type(zone) is timezone:
        offset, *name = zone.__getinitargs__()  # type: ignore[attr-defined]
        return ("fixed", offset // _MICROSECOND, *name) if name else OFFSET
    library = type(zone).__module__.partition(".")[0]
    if isinstance(zone, ZoneInfo) and zone.key:
        return ("pendulum" if library == "pendulum" else "zoneinfo", zone.key)
    if library == "pendulum":
        return ("pendulum fixed", zone.offset, zone.name)
    if library == "pytz" and zone.zone:
        # Each of a pytz zone's offsets is an object of its own, which it pickles by these arguments.
        return ("pytz", zone.zone, *zone.__reduce__()[1][1:])
    if library == "dateutil" and type(zone).__name__ == "tzutc":
        return ("dateutil utc",)
    if zone.utcoffset(None) is not None:
        return OFFSET
    raise Refusal(moment, f"has a time zone with no name to store ({type(zone).__name__}). Use zoneinfo.ZoneInfo.")


def zone_for(label: Label) -> tzinfo:
    kind, *arguments = label
    zone: tzinfo
    if kind == "zoneinfo":
        zone = ZoneInfo(*arguments)
    elif kind == "fixed":
        zone = timezone(arguments[0] * _MICROSECOND, *arguments[1:])
    elif kind == "pytz":
        import pytz

        zone = pytz._p(*arguments)
    elif kind == "dateutil utc":
        from dateutil.tz import tzutc

        zone = tzutc()
    else:
        from pendulum.tz.timezone import FixedTimezone, Timezone

        zone = Timezone(*arguments) if kind == "pendulum" else FixedTimezone(*arguments)
    return zone


def place(moments: Column, label: Label, fold: int) -> Column:
    """Give datetimes their zone and fold, keeping the time on the clock."""
    if tuple(label) not in (NAIVE, OFFSET):
        moments = list(map(datetime.combine, moments, map(datetime.time, moments), repeat(zone_for(label))))
    return [moment.replace(fold=1) for moment in moments] if fold else moments
