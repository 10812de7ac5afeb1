"""Small values that PostgreSQL's JSONB would refuse or change."""

import math

_SCALARS = {
    "nan": math.nan,
    "infinity": -math.inf,
    "nul": "a\0b",
    "surrogate": "\ud800",
    "negative_zero": -0.0,
    "large_float": 1e16,
    "huge_float": 1e308,
    "tiny_float": 5e-324,
    "whole_float": 1.0,
    "int64": 2**63 - 1,
    "past_int64": 2**64 + 1,
    "huge_integer": -(10**60),
    "numeric_text": "1.0",
}
VALUES = {
    **_SCALARS,
    **{f"{name}_nested": {"a": [value]} for name, value in _SCALARS.items()},
    "nul_key": {"a\0": 1},
}
