"""A DuckDB relation as a stream of Arrow batches, with no value changed on the way."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from airflow.providers.common.io_xcom.formats import parquet

_BATCH_ROWS = 8192
# DuckDB hands these to Arrow cut short, or as its own bytes. A cast from their text gives them back.
_AS_TEXT = {"uhugeint", "time with time zone", "bit", "bignum", "varint"}


def to_reader(relation: Any) -> Any:
    pa, kinds = parquet.pyarrow(), list(relation.types)
    wanted = list(map(_exportable, kinds))
    names = relation.columns
    if any(wanted):
        # By position, because two columns may have one name.
        relation = relation.project(", ".join(f"#{n}::{t}" if t else f"#{n}" for n, t in enumerate(wanted, 1)))
    # DuckDB 1.5 gave the method its present name.
    export = getattr(type(relation), "to_arrow_reader", None) or type(relation).fetch_arrow_reader
    reader = export(relation, _BATCH_ROWS)
    schema = pa.schema([field.with_name(name) for field, name in zip(reader.schema, names, strict=True)])
    huge = [position for position, kind in enumerate(kinds) if "HUGEINT" in str(kind)]
    return pa.RecordBatchReader.from_batches(schema, _checked(reader, names, huge))


def _exportable(kind: Any) -> str | None:
    """Return the type to cast to, or None if Arrow gets this one whole."""
    if kind.id in _AS_TEXT:
        return "VARCHAR"
    if kind.id not in ("list", "array", "map", "struct", "union", "tuple"):
        return None
    children = [(name, child) for name, child in kind.children if hasattr(child, "id")][kind.id == "union" :]
    changed = [_exportable(child) for _, child in children]
    if not any(changed):
        return None
    inner = [new or str(child) for new, (_, child) in zip(changed, children, strict=True)]
    if kind.id in ("list", "array"):
        return f"{inner[0]}[{dict(kind.children).get('size', '')}]"
    if kind.id in ("struct", "union"):
        quoted = ('"' + name.replace('"', '""') + '"' for name, _ in children)
        inner = list(map("{} {}".format, quoted, inner))
    return f"{kind.id}({', '.join(inner)})"


def _checked(reader: Any, names: list[str], huge: list[int]) -> Iterator[Any]:
    """A HUGEINT, which is what ``sum`` gives, arrives as a decimal of 38 digits even if it has 39."""
    for batch in reader:
        for position in huge:
            try:
                batch.column(position).validate(full=True)
            except parquet.pyarrow().ArrowInvalid as error:
                raise parquet.refused(names[position], "it has a HUGEINT of 39 digits", "Cast it to VARCHAR") from error
        yield batch.rename_columns(names)
