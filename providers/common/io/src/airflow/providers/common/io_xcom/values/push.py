"""A push: small or large, which format, which store, and the row.

Every task imports this module, so whatever only a file needs is imported on use.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Any

from airflow.providers.common.io_xcom import inline
from airflow.providers.common.io_xcom.reference import Reference, XComId
from airflow.providers.common.io_xcom.settings import settings
from airflow.providers.common.io_xcom.values import watching
from airflow.providers.common.io_xcom.values.small import Small

if TYPE_CHECKING:
    from airflow.providers.common.io_xcom.values.writer import Writer

# The scheduler reads a branch's decision straight from the database.
_SCHEDULER_KEY = "skipmixin_key"
# Looking through more than this in Python costs more than encoding it.
_QUICK_LOOK_BYTES = 4096


def push(xcom: XComId, value: Any) -> Any:
    """Return the row for a value, having written its files if it needs any."""
    return watching.around_push(_push, xcom, value)


def _push(xcom: XComId, value: Any) -> Any:
    stored = _stored(xcom, value)
    return stored.row(xcom) if isinstance(stored, Small) else stored.to_row()


def shared_items(xcom: XComId, items: Mapping[Any, Any]) -> Mapping[Any, Any]:
    """Store each large item now, and return a dict whose items and whole can be pushed without storing it again."""
    from airflow.providers.common.io_xcom.values.handles import StoredValue

    stored = {key: _stored(xcom._replace(key=key), item, fit=False) for key, item in items.items()}
    handles = {key: StoredValue(replace(it, shared=True)) for key, it in stored.items() if isinstance(it, Reference)}
    return {**items, **handles} if handles else items


def _stored(xcom: XComId, value: Any, *, fit: bool = True) -> Small | Reference:
    threshold = -1 if xcom.key == _SCHEDULER_KEY or value is None else settings().threshold
    if small := plainly_small(value, threshold):
        return small
    from airflow.providers.common.io_xcom.values.fitting import fitted
    from airflow.providers.common.io_xcom.values.writer import writing

    with writing(xcom) as writer:
        stored = _small_or_written(writer, value, threshold)
        return fitted(stored, str(xcom)) if fit and isinstance(stored, Reference) else stored


def plainly_small(value: Any, threshold: int) -> Small | None:
    """Return the value as a small one if a quick look shows that it is."""
    small = Small(value, give_up_at=_QUICK_LOOK_BYTES) if threshold else None
    return small if small and small.is_ordinary and (threshold < 0 or small.size() < threshold) else None


def _small_or_written(writer: Writer, value: Any, threshold: int) -> Small | Reference:
    from airflow.providers.common.io_xcom.exact.codec import Encoding
    from airflow.providers.common.io_xcom.formats import json_document

    if reference := writer.write_unless_json(value):
        return reference
    # Encode until the value proves large, and only then open a file.
    encoding = Encoding(writer.attach)
    pieces, head, size = encoding.value(value), [], 0
    for piece in pieces:
        head.append(piece)
        size += len(piece)
        if 0 <= threshold <= size or writer.has_parts:
            break
    else:
        small = Small(value, wrapped=inline.wrap(encoded := b"".join(head), encoding.notes))
        if threshold < 0 or (small.size() if small.is_ordinary else len(json.dumps(json.loads(encoded)))) < threshold:
            return small
    rest = chain(head, pieces)
    return writer.create(json_document.VALUE, lambda file: json_document.write_pieces(rest, encoding, file))
