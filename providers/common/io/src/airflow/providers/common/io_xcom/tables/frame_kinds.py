"""The kinds of frame, which a Dag file names without importing their libraries."""

from __future__ import annotations

_KINDS = {"arrow": "arrow", "pyarrow": "arrow", "pandas": "pandas", "polars": "polars"}


def frame_kind(text: str) -> str:
    if (spelling := str(text).strip().lower()) not in _KINDS:
        raise ValueError(f"There is no kind of frame {text!r}. Choose 'polars', 'pandas' or 'arrow'.")
    return _KINDS[spelling]
