"""Types that only the values tell, and that a later row may outgrow. Text holds what no other type can."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from airflow.providers.common.io_xcom.exact import shapes
from airflow.providers.common.io_xcom.tables.arrow import nesting
from airflow.providers.common.io_xcom.tables.arrow.nesting import TEXT
from airflow.providers.common.io_xcom.tables.arrow.spelling import as_array_literal, as_text

_INTEGER_DIGITS = 19


def decimals(texts: Any) -> Any:
    """Parse numbers in the narrowest scale that holds them all. Arrow's own parser overflows in silence."""
    digits = pc.ascii_ltrim(texts, "-0")
    lengths, points = pc.binary_length(digits), pc.find_substring(digits, ".")
    whole = pc.if_else(pc.less(points, 0), lengths, points)
    scale = max((pc.max(pc.subtract(lengths, whole)).as_py() or 0) - 1, 0)
    if kind := _decimal(pc.max(whole).as_py() or 0, scale):
        return texts.cast(kind)
    raise ValueError("These numbers have too many digits for a decimal.")


def _decimal(whole_digits: int, scale: int) -> Any:
    # Room to grow saves writing the file again for a larger number.
    for room in (max(whole_digits, _INTEGER_DIGITS), whole_digits):
        if room + scale <= shapes.MAX_DECIMAL_DIGITS:
            return pa.decimal128(room + scale, scale)
    return None


def widened(batches: Iterable[Any]) -> Iterator[Any]:
    """Give each batch the types that hold it and all before it."""
    schema, has_long_integers = None, set()
    for batch in batches:
        kinds = batch.schema.types if schema is None else list(map(_wider, schema.types, batch.schema.types))
        for position, column in enumerate(batch.columns):
            if column.type == pa.int64() and not _fits_double(column):
                has_long_integers.add(position)
            if position in has_long_integers and kinds[position] == pa.float64():
                kinds[position] = TEXT
        schema = pa.schema(zip(batch.schema.names, kinds, strict=True))
        yield as_schema(batch, schema)


def as_schema(batch: Any, schema: Any) -> Any:
    return pa.record_batch(list(map(_as_type, batch.columns, schema.types)), schema=schema)


def _fits_double(integers: Any) -> bool:
    return all(abs(extreme or 0) <= 2**53 for extreme in pc.min_max(integers).as_py().values())


def _wider(one: Any, other: Any) -> Any:
    if one == other or pa.null() in (one, other):
        return other if one == pa.null() else one
    if {one, other} == {pa.int64(), pa.float64()}:
        return pa.float64()
    if pa.types.is_list(one) and pa.types.is_list(other):
        return pa.list_(_wider(one.value_type, other.value_type))
    first, second = (pa.decimal128(_INTEGER_DIGITS) if kind == pa.int64() else kind for kind in (one, other))
    if pa.types.is_decimal(first) and pa.types.is_decimal(second):
        whole_digits = max(first.precision - first.scale, second.precision - second.scale)
        return _decimal(whole_digits, max(first.scale, second.scale)) or TEXT
    return TEXT


def _as_type(array: Any, kind: Any) -> Any:
    if array.type == kind:
        return array
    if array.type == pa.null():
        return pa.nulls(len(array), kind)
    if kind == TEXT:
        return as_array_literal(array) if pa.types.is_list(array.type) else as_text(array)
    if pa.types.is_list(kind):
        return nesting.with_items(array, _as_type(nesting.items_of(array), kind.value_type))
    return array.cast(kind)
