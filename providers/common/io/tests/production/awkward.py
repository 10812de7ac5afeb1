"""Small values that some database would refuse or change."""

import math
import random
from datetime import UTC, datetime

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
# Other systems read these over REST.
READABLE = {
    "whole": 3.0,
    "moved": {"score": 0.9452706955539223},
    "with a datetime": {"at": datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC), "rows": 3},
}
FLOATS = {f"float {n}": random.Random(n).random() for n in range(40)}
