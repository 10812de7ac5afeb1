"""What the exact codec must know of Airflow's own serialization."""

from __future__ import annotations

from typing import Any

from airflow.providers.common.io_xcom import compat


def is_on_allow_list(class_path: str) -> bool:
    serde = compat.serde()
    return bool(serde._match(class_path) or class_path in serde._extra_allowed)


def is_mapped_results(cls: type) -> bool:
    """Tell whether this is the lazy sequence that Airflow gives for a mapped task's outputs."""
    return any(base.__name__ == "LazyXComSequence" and base.__module__.startswith("airflow.") for base in cls.__mro__)


def version_of(cls: Any) -> int:
    return getattr(cls, "__version__", 0)
