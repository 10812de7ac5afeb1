"""Reads option values as people type them."""

from __future__ import annotations

import re
from argparse import ArgumentTypeError

_UNITS = {
    1: "s sec secs second seconds",
    60: "m min mins minute minutes",
    3600: "h hr hrs hour hours",
    86400: "d day days",
    604800: "w week weeks",
}
_SECONDS = {spelling: seconds for seconds, spellings in _UNITS.items() for spelling in spellings.split()}
_TERM = r"(\d+(?:\.\d+)?)\s*([A-Za-z]+)\s*"


def word(text: str) -> str:
    return text.strip().lower()


def count(text: str) -> int:
    if not text.strip().isdecimal():
        raise ArgumentTypeError(f"{text!r} is not a count. Give a whole number, 0 or more")
    return int(text)


def duration(text: str) -> float:
    """Return the seconds in ``7d``, ``12 hours`` or ``1d12h``."""
    if (text := text.strip()) == "0":
        return 0
    terms = re.findall(_TERM, text) if re.fullmatch(f"(?:{_TERM})+", text) else []
    if any(unit == "M" for _, unit in terms):
        raise ArgumentTypeError(f"{text!r} could mean minutes or months. Write minutes as 30min, and months as 90d")
    if not terms or any(unit.lower() not in _SECONDS for _, unit in terms):
        raise ArgumentTypeError(f"{text!r} is not an age. Give a number and s, min, h, d or w, as in 0s, 12h or 30d")
    return sum(float(number) * _SECONDS[unit.lower()] for number, unit in terms)
