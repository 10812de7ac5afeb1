"""Time zones as short labels. ISO text has the offset, but not the zone or the fold."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta, timezone, tzinfo
from importlib import import_module
from itertools import repeat
from operator import attrgetter, is_
from typing import Any
from zoneinfo import ZoneInfo

from airflow.providers.common.io_xcom.exact.columns import Column

Label = tuple[Any, ...]

NAIVE: Label = ("naive",)
# A zone with no name to store. The text alone restores the instant and its offset, as a ``datetime.timezone``.
OFFSET: Label = ("offset",)

_MICROSECOND = timedelta(microseconds=1)


def labels(moments: Column) -> list[tuple[Label, int]]:
    """Return each value's zone and fold, or one such pair when all share it."""
    zone_of, fold_of = attrgetter("tzinfo"), attrgetter("fold")
    if all(map(is_, map(zone_of, moments), repeat(moments[0].tzinfo))) and not any(map(fold_of, moments)):
        return [(_label(moments[0]), 0)]
    identities, folds = list(map(id, map(zone_of, moments))), map(fold_of, moments)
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
    if library == "pendulum" and hasattr(zone, "offset"):
        return ("pendulum fixed", zone.offset, zone.name)
    if library == "pytz" and zone.zone:
        # Each of a pytz zone's offsets is an object of its own, which it pickles by these arguments.
        return ("pytz", zone.zone, *zone.__reduce__()[1][1:])
    # The worker's local zone, for one, has no name that another machine would take the same way.
    return (library == "dateutil" and _dateutil_label(zone)) or OFFSET


def _dateutil_label(zone: Any) -> Label | None:
    from dateutil import tz

    if type(zone) is tz.tzutc:
        return ("dateutil utc",)
    if type(zone) is tz.tzoffset:
        return ("dateutil fixed", zone.utcoffset(None) // _MICROSECOND, zone.tzname(None))
    name = getattr(zone, "_filename", "").rpartition("zoneinfo/")[2]
    return ("dateutil", name) if _is_zone_name(name) and tz.gettz(name) == zone else None


def _is_zone_name(name: str) -> bool:
    """dateutil would also open a path."""
    return name[:1].isalpha() and ".." not in name


def zone_for(label: Label) -> tzinfo:
    zone: tzinfo
    match label:
        case ("zoneinfo", key):
            zone = ZoneInfo(key)
        case ("fixed", offset, name):
            zone = timezone(offset * _MICROSECOND, name)
        case ("pytz", *arguments):
            zone = import_module("pytz")._p(*arguments)
        case ("dateutil utc",):
            zone = import_module("dateutil.tz").tzutc()
        case ("dateutil fixed", offset, name):
            zone = import_module("dateutil.tz").tzoffset(name, offset * _MICROSECOND)
        case ("dateutil", name) if _is_zone_name(name):
            zone = import_module("dateutil.tz").gettz(name) or ZoneInfo(name)
        case ("pendulum", key):
            zone = import_module("pendulum").Timezone(key)
        case ("pendulum fixed", offset, name):
            zone = import_module("pendulum").FixedTimezone(offset, name)
        case _:
            raise ValueError(f"{label} names no time zone.")
    return zone


def place(moments: Column, label: Label, fold: int) -> Column:
    """Give datetimes their zone and fold, keeping the time on the clock."""
    if tuple(label) not in (NAIVE, OFFSET):
        moments = list(map(datetime.combine, moments, map(datetime.time, moments), repeat(zone_for(label))))
    return [moment.replace(fold=1) for moment in moments] if fold else moments
