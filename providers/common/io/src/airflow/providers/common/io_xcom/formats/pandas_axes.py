"""A frame's index and its labels, with their names, their frequency, and the order of each level's entries."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from airflow.providers.common.io_xcom.formats import pandas_columns, parquet
from airflow.providers.common.io_xcom.formats.base import library, pandas
from airflow.providers.common.io_xcom.formats.pandas_columns import Plan, Seen, Stored

# A level with more entries than this is worth leaving out of the footer, if its column tells them all.
_FEW_ENTRIES = 1000


def facts_of(index: Any) -> Plan:
    """Return all that there is to an index but its values."""
    pd = pandas()
    facts = {"names": list(index.names), "multi": isinstance(index, pd.MultiIndex)}
    if isinstance(index, pd.RangeIndex):
        facts["range"] = [index.start, index.stop, index.step]
    elif isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex) and index.freq is not None:
        facts["freq"] = _pack_offset(index.freq)
    return facts


def level_to_arrow(index: Any, position: int, name: str, seen: Seen) -> Stored:
    if not isinstance(index, pandas().MultiIndex):
        return pandas_columns.to_arrow(index.array, name, seen)
    entries, codes = index.levels[position], index.codes[position]
    if len(entries) > _FEW_ENTRIES and _is_told_by_values(entries, codes):
        return pandas_columns.to_arrow(entries.array.take(codes), name)
    array, plan, cells = pandas_columns.coded(codes, entries, name, seen)
    return Stored(array, plan | {"kind": "level", "facts": facts_of(entries)}, cells)


def _is_told_by_values(entries: Any, codes: Any) -> bool:
    """Tell whether the entries are just the distinct values, sorted."""
    pd = pandas()
    if entries.dtype in (object, "category") or getattr(entries, "freq", None) or isinstance(entries, pd.RangeIndex):
        return False
    are_all_used = len(codes) >= len(entries) and codes.min() >= 0 and len(pd.unique(codes)) == len(entries)
    return bool(are_all_used and entries.is_monotonic_increasing)


def index_from_arrow(facts: Plan, arrays: list[Any], plans: list[Plan]) -> Any:
    if not facts["multi"]:
        return _flat(facts, None if "range" in facts else _values(arrays[0], plans[0]))
    levels, codes = zip(*map(_level_from_arrow, arrays, plans), strict=True)
    return pandas().MultiIndex(levels, codes, names=facts["names"], verify_integrity=False)


def _values(array: Any, plan: Plan) -> Any:
    return pandas_columns.to_index(pandas_columns.from_arrow(array, plan))


def _level_from_arrow(array: Any, plan: Plan) -> tuple[Any, Any]:
    if plan["kind"] != "level":
        alone = pandas().MultiIndex.from_arrays([_values(array, plan)])
        return alone.levels[0], alone.codes[0]
    entries = pandas_columns.unpack_small(plan["categories"])
    return _flat(plan["facts"], entries), pandas_columns.codes_of(array, entries, plan)


def pack(index: Any) -> Plan:
    """Return a frame's labels as a value for the file's footer."""
    facts = facts_of(index)
    if facts["multi"]:
        return facts | {"entries": list(map(pack, index.levels)), "codes": [codes.tolist() for codes in index.codes]}
    return facts if "range" in facts else facts | {"levels": [pandas_columns.pack_small(index, "(the labels)")]}


def unpack(facts: Plan) -> Any:
    pd = pandas()
    if "codes" in facts:
        levels = list(map(unpack, facts["entries"]))
        return pd.MultiIndex(levels, facts["codes"], names=facts["names"], verify_integrity=False)
    levels = list(map(pandas_columns.unpack_small, facts.get("levels", ())))
    # Format version 1 kept each level's values, not its entries and codes.
    return pd.MultiIndex.from_arrays(levels, names=facts["names"]) if facts["multi"] else _flat(facts, *levels)


def _flat(facts: Plan, index: Any = None) -> Any:
    if "range" in facts:
        return pandas().RangeIndex(*facts["range"], name=facts["names"][0])
    index = index.set_names(facts["names"])
    if "freq" not in facts:
        return index
    offset = pandas().tseries.frequencies.to_offset(_unpack_offset(facts["freq"]))
    # The public call steps through every date again, and refuses a slice of months whose days no longer fit.
    (index if hasattr(index, "_freq") else index.array)._freq = offset
    return index if index.freq == offset else type(index)(index, freq=offset)


def _pack_offset(offset: Any) -> Any:
    """Return the text of a frequency or, if that does not tell all of it, its class and its arguments."""
    pd = pandas()
    with suppress(ValueError):
        if pd.tseries.frequencies.to_offset(offset.freqstr) == offset:
            return offset.freqstr
    if getattr(pd.offsets, type(offset).__name__, None) is not type(offset):
        raise parquet.refused("(the index)", "its frequency is of a class of your own", "Set index.freq = None")
    arguments = {"n": offset.n, "normalize": offset.normalize, **offset.kwds}
    if (calendar := arguments.pop("calendar", None)) is not None:
        arguments |= {"holidays": calendar.holidays.tolist(), "weekmask": offset.weekmask}
    if hasattr(weekday := arguments.get("weekday"), "n"):
        arguments["weekday"] = [weekday.weekday, weekday.n]  # type: ignore[union-attr]
    return [type(offset).__name__, arguments]


def _unpack_offset(packed: Any) -> Any:
    if isinstance(packed, str):
        return packed
    name, arguments = packed
    if isinstance(arguments.get("weekday"), list):
        arguments["weekday"] = library("dateutil.relativedelta", "pandas").weekday(*arguments["weekday"])
    return getattr(pandas().offsets, name)(**arguments)
