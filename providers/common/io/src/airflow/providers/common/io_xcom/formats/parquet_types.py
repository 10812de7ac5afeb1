"""Arrow arrays, at any depth, as the types that Parquet has, and back.

The way back is guided by a *template*: an array with no rows that has the original type and dictionaries.
"""

from __future__ import annotations

from typing import Any

from airflow.providers.common.io_xcom.formats.base import arrow_compute, library

_INTERVAL_FIELDS = {"months": "int32", "days": "int32", "nanoseconds": "int64"}


def _pyarrow() -> Any:
    return library("pyarrow", "pyarrow")


def is_text(kind: Any) -> bool:
    return str(kind) in ("string", "large_string")


def to_stored(array: Any) -> Any:
    """Return the same array if Parquet has its type."""
    pa, kind = _pyarrow(), array.type
    if pa.types.is_dictionary(kind):
        if not is_text(kind.value_type):
            return to_stored(array.dictionary_decode())
        # Parquet takes a null among the indices only.
        return array.dictionary_decode().dictionary_encode().cast(kind) if array.dictionary.null_count else array
    if pa.types.is_run_end_encoded(kind):
        return to_stored(arrow_compute().run_end_decode(array))
    if pa.types.is_interval(kind):
        fields = pa.struct(list(_INTERVAL_FIELDS.items()))
        return pa.array([span and tuple(span) for span in array.to_pylist()], fields)
    if isinstance(kind, pa.SparseUnionType):
        # ``type_codes`` ignores the offset of a slice.
        tags = pa.Array.from_buffers(pa.int8(), len(array), [None, array.buffers()[1]], offset=array.offset)
        members = [tags, *(to_stored(array.field(position)) for position in range(kind.num_fields))]
        return pa.StructArray.from_arrays(members, names=["tag", *(field.name for field in kind)])
    if pa.types.is_struct(kind) and not kind.num_fields:
        return pa.array([None if cell is None else "{}" for cell in array.to_pylist()], pa.json_())
    if pa.types.is_fixed_size_list(kind):
        if not kind.list_size:
            raise pa.ArrowInvalid("its lists have a fixed size of 0")
        # Older releases of Arrow write these but cannot read them if one is null.
        lengths = array.value_lengths().fill_null(0)
        offsets = pa.concat_arrays(
            [pa.array([0], pa.int64()), arrow_compute().cumulative_sum(lengths.cast(pa.int64()))]
        )
        return pa.LargeListArray.from_arrays(offsets, to_stored(items_of(array)), mask=array.is_null())
    children = _children(array)
    stored = list(map(to_stored, children))
    return array if all(new is old for new, old in zip(stored, children, strict=True)) else _holding(array, stored)


def from_stored(array: Any, template: Any) -> Any:
    pa, kind = _pyarrow(), template.type
    # Equal types may still differ in the name of a list's items.
    if array.type == kind and str(array.type) == str(kind) and "dictionary<" not in str(kind):
        return array
    if pa.types.is_dictionary(kind):
        return _encoded(array, template)
    if isinstance(kind, pa.BaseExtensionType):
        return kind.wrap_array(from_stored(getattr(array, "storage", array), template.storage))
    if pa.types.is_run_end_encoded(kind):
        values = from_stored(array, template.values)
        return arrow_compute().run_end_encode(values, run_end_type=kind.run_end_type)
    if pa.types.is_interval(kind):
        return pa.array([span and tuple(span.values()) for span in array.to_pylist()], kind)
    if isinstance(kind, pa.SparseUnionType):
        tags, *members = array.flatten()
        members = [from_stored(member, template.field(position)) for position, member in enumerate(members)]
        names = [field.name for field in kind]
        return pa.UnionArray.from_sparse(tags.fill_null(kind.type_codes[0]), members, names, kind.type_codes)
    if pa.types.is_struct(kind) and not kind.num_fields:
        return pa.array([cell and {} for cell in array.to_pylist()], kind)
    if pa.types.is_fixed_size_list(kind) and array.type.id != kind.id:
        present = pa.FixedSizeListArray.from_arrays(from_stored(items_of(array), template.values), type=kind)
        return spread(present, array.is_valid()) if array.null_count else present
    if kind.num_fields and array.type.id == kind.id:
        return _holding(array, list(map(from_stored, _children(array), _children(template))), kind)
    return array.cast(kind)


def items_of(lists: Any) -> Any:
    """``flatten`` fails where it has to make an empty array that holds an extension type."""
    return lists.flatten() if arrow_compute().sum(lists.value_lengths()).as_py() else lists.values[:0]


def spread(present: Any, is_present: Any) -> Any:
    """Return an array with these values where the mask is true, and nulls elsewhere."""
    positions = arrow_compute().cumulative_sum(is_present.cast("int64"), start=-1)
    return present.take(arrow_compute().if_else(is_present, positions, None))


def _children(array: Any) -> list[Any]:
    if _pyarrow().types.is_struct(array.type):
        return [array.field(position) for position in range(array.type.num_fields)]
    return [array.values] if hasattr(array, "value_lengths") else []


def _holding(array: Any, children: list[Any], kind: Any = None) -> Any:
    """Return a struct, list or map array with other children, and with this type or the one that they give it."""
    pa, old = _pyarrow(), array.type
    fields = [(old if kind is None else kind).field(n).with_type(child.type) for n, child in enumerate(children)]
    if pa.types.is_struct(old):
        return pa.StructArray.from_arrays(children, fields=fields, mask=array.is_null() if array.null_count else None)
    if kind is None and pa.types.is_map(old):
        kind = pa.map_(*fields[0].type, old.keys_sorted)
    elif kind is None:
        layouts = (pa.list_, pa.large_list, pa.list_view, pa.large_list_view)
        kind = next(found for layout in layouts if (found := layout(fields[0])).id == old.id)
    return pa.Array.from_buffers(kind, len(array), array.buffers()[: old.num_buffers], -1, array.offset, children)


def _encoded(array: Any, template: Any) -> Any:
    pa, kind, entries = _pyarrow(), template.type, template.dictionary
    if not pa.types.is_dictionary(array.type):
        array = from_stored(array, entries[:0])
        if len(entries):
            return _in_dictionary(places_among(entries, array), template)
        # Format version 1 did not record the dictionaries inside lists and structs.
        array = array.dictionary_encode()
    if not len(entries) or array.dictionary.equals(entries):
        return array.cast(kind)
    return _in_dictionary(places_among(entries, array), template)


def _in_dictionary(places: Any, template: Any) -> Any:
    kind = template.type
    indices = places.cast(kind.index_type)
    return _pyarrow().DictionaryArray.from_arrays(indices, template.dictionary, ordered=kind.ordered)


def places_among(entries: Any, array: Any) -> Any:
    """Return where each value is among the entries, or null."""
    pa = _pyarrow()
    if pa.types.is_dictionary(entries.type):
        return places_among(entries.dictionary_decode(), array)
    if pa.types.is_dictionary(array.type):
        return places_among(entries, array.dictionary).take(array.indices)
    if array.null_count == len(array):
        return pa.nulls(len(array), pa.int32())
    entries, array = getattr(entries, "storage", entries), getattr(array, "storage", array)
    return arrow_compute().index_in(array, entries.cast(array.type), skip_nulls=True)


def with_dictionaries_of(array: Any, template: Any) -> Any:
    """Return a template that also has the entries of this array's dictionaries."""
    kind = array.type
    # Parquet keeps these well enough, and a stream could bring new entries without end.
    is_open_text = hasattr(kind, "ordered") and is_text(kind.value_type) and kind.index_type.bit_width >= 32
    if "dictionary<" not in str(kind) or (is_open_text and not kind.ordered):
        return _pyarrow().nulls(0, kind) if template is None else template
    return _pyarrow().concat_arrays([array[:0]] if template is None else [template, array[:0]])
