"""Taking Arrow's nested arrays apart, and putting them together around other contents."""

from __future__ import annotations

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

TEXT = pa.string()


def is_list(kind: Any) -> bool:
    return hasattr(kind, "value_field") or pa.types.is_map(kind)


def decoded(array: Any) -> Any:
    """Return the cells in their plainest encoding."""
    if isinstance(array, pa.ChunkedArray):
        return decoded(array.chunk(0) if array.num_chunks == 1 else array.combine_chunks())
    if pa.types.is_dictionary(array.type):
        return decoded(array.dictionary_decode())
    return array.cast(TEXT) if array.type in (pa.large_string(), pa.string_view()) else array


def items_of(lists: Any) -> Any:
    """Return the items of all lists, or the entries of all maps."""
    return _as_lists(lists).flatten()


def with_items(lists: Any, items: Any) -> Any:
    lengths = pc.list_value_length(_as_lists(lists)).fill_null(0).cast(pa.int32())
    return from_lengths(lengths, items, lists.is_null())


def from_lengths(lengths: Any, items: Any, is_null: Any) -> Any:
    offsets = pa.concat_arrays([pa.array([0], pa.int32()), pc.cumulative_sum_checked(lengths)])
    return pa.ListArray.from_arrays(offsets, items, mask=is_null)


def fields_of(structs: Any) -> dict[str, Any]:
    return dict(zip((field.name for field in structs.type), structs.flatten(), strict=False))


def with_fields(fields: dict[str, Any], is_null: Any) -> Any:
    if not fields:
        return pa.array([None if absent else {} for absent in is_null.to_pylist()], pa.struct([]))
    return pa.StructArray.from_arrays(list(fields.values()), list(fields), mask=is_null)


def _as_lists(lists: Any) -> Any:
    if not pa.types.is_map(lists.type):
        return lists
    return lists.cast(pa.list_(pa.struct([lists.type.key_field, lists.type.item_field])))
