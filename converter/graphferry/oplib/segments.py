"""Reduce the rows that share a segment id."""

from __future__ import annotations

from typing import Literal, TypeAlias

import numpy as np

from graphferry.ir import Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.composites.sortedness import is_sorted
from graphferry.oplib.arguments import as_vector, checked_count

Kind: TypeAlias = Literal["sum", "prod", "max", "min"]


def as_rows(data: Value, leading: Value | int) -> Value:
    """A matrix, or a vector where that is enough: both runtimes are quickest with those."""
    return p.flatten(data) if p.dims(data, leading).is_empty else p.as_matrix(data, leading)


def combine_segments(rows: Value, ids: Value, count: Value, kind: Kind, *, finite_start: bool = True) -> Value:
    """The unsorted ops begin a maximum at the least finite number, and the sorted ones below it."""
    start = p.identity_of(kind, rows.dtype)
    is_float_extreme = kind in ("max", "min") and rows.dtype in dtypes.FLOATS
    if is_float_extreme and finite_start:
        start = np.nextafter(np.array(start, rows.dtype), np.zeros((), rows.dtype))
    result = p.scatter(p.full([count, p.dims(rows, 1)], start, rows.dtype), ids, rows, reduce=kind)
    return with_nan_of(result, ids, rows) if is_float_extreme else result


def with_nan_of(result: Value, ids: Value, rows: Value) -> Value:
    """The runtimes' scattered extremes pass over NaN, so it is added afterwards; adding -0.0 changes nothing."""
    spoilt = p.nonzero(p.reduce(p.not_equal(rows, rows), kind="any", axes=range(1, rows.rank)))
    rows = p.gather(rows, spoilt)
    return p.scatter(result, p.gather(ids, spoilt), p.where(p.equal(rows, rows), -0.0, rows), reduce="sum")


def reduce_unsorted(data: Value, segment_ids: Value, num_segments: Value, kind: Kind) -> Value:
    """Rows with a negative id are dropped."""
    rank, count = p.rank(segment_ids), checked_count(num_segments, "num_segments")
    cause = "the shape of data does not start with the shape of segment_ids"
    token = p.check_shape(p.dims(data, 0, rank), p.shape_of(segment_ids), cause)
    rows, ids = as_rows(data, rank), p.as_size(p.flatten(segment_ids))
    if not p.proven_in_range(ids, count):
        # TensorFlow does not look at the ids of empty rows.
        ids = p.where(p.product(p.dims(rows, 1)) > 0, ids, -1)
        token += p.check(ids < count, "a segment id is not below num_segments")
    ids = p.after(ids, token)
    spare = ids.bounds[0] < 0
    slots = count + int(spare)
    ids = p.where(ids < 0, count, ids) if spare else ids
    result = combine_segments(rows, ids, slots, kind)
    if rows is data and not spare:
        return result
    return p.reshape(p.slice_(result, [0], [count]) if spare else result, [count, p.dims(data, rank)])


def sorted_ids(segment_ids: Value, length: Value, num_segments: Value | None) -> tuple[Value, Value]:
    """The checked ids, and the number of segments."""
    ids = p.as_size(as_vector(segment_ids, "segment_ids"))
    token = p.check(p.equal(p.dim(ids, 0), length), "there must be one segment id for each row")
    token += p.check(is_sorted(ids), "segment ids are not increasing")
    token += p.check(p.slice_(ids, [0], [1]) >= 0, "a segment id is negative")
    final = p.slice_(ids, [-1], [p.END])
    if num_segments is None:
        count = p.last(p.concat(p.vector([-1]), final, axis=0)) + 1
    else:
        count = checked_count(num_segments, "num_segments")
        token += p.check(final < count, "a segment id is not below num_segments")
    return p.after(ids, token), p.after(count, token)
