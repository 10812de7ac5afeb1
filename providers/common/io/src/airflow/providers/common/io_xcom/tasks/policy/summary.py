"""The one line that stands for a value in a file. It holds no cells."""

from __future__ import annotations

from collections.abc import Sequence

from airflow.providers.common.io_xcom.reference import Reference


def summarise(references: Sequence[Reference]) -> str:
    """Give kind, rows, size and path, as in ``<json, 200,000 rows, 44.1 MB, s3://...>``."""
    first, *others = distinct = list({reference.path: reference for reference in references}.values())
    facts = [first.format if first.reader.startswith((first.format, "stock")) else f"{first.reader} as {first.format}"]
    if all(reference.rows is not None for reference in distinct):
        rows = sum(reference.rows or 0 for reference in distinct)
        facts.append(f"{rows:,} {'row' if rows == 1 else 'rows'}")
    if all(reference.size is not None for reference in distinct):
        facts.append(_size(sum(reference.size or 0 for reference in distinct)))
    facts.append(f"{first.path} and {len(others):,} more" if others else first.path)
    if any(map(has_parts, distinct)):
        facts.append("with nested files")
    return f"<{', '.join(facts)}>"


def has_parts(reference: Reference) -> bool:
    return "parts" in reference.details or "parts" in (reference.sidecar or {}).get("holds", ())


def _size(size: int) -> str:
    for unit, name in ((10**9, "GB"), (10**6, "MB"), (10**3, "kB")):
        if size >= unit:
            return f"{size / unit:.1f} {name}"
    return f"{size} bytes"
