"""Ops that treat a tensor as a set. Elements keep the order in which they first occur."""

from __future__ import annotations

from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT64, DType
from graphferry.oplib.arguments import as_vector, known_ints
from graphferry.oplib.ranking import unique_of_any_type
from graphferry.support.errors import InvalidGraphError


@translates("UniqueWithCountsV2")
def unique_with_counts_v2(x: Value, axis: Value, *, out_idx: DType) -> list[Value]:
    axes = known_ints(axis, "the axis")
    if len(axes) > 1:
        raise InvalidGraphError(f"there must be one axis or none, but there are {len(axes)}.")
    x = x if axes else as_vector(x, "without an axis, x")
    at, rows = shapes.normalize_axis(axes[0], x.rank) if axes else 0, x
    if x.rank > 1:
        rows = p.as_matrix(p.transpose(x, perm=[at, *(other for other in range(x.rank) if other != at)]), 1)
        if not isinstance(rows.dims[1], int) or rows.dims[1] == 0:
            # Slices with no elements are all equal, as those of one zero are.
            rows = p.concat(rows, p.zeros([p.dim(rows, 0), 1], x.dtype), axis=1)
    first, numbers, counts = unique_of_any_type(rows)
    return [p.gather(x, first, axis=at), p.cast(numbers, out_idx), p.cast(counts, out_idx)]


@translates("UniqueV2")
def unique_v2(x: Value, axis: Value, *, out_idx: DType) -> list[Value]:
    return unique_with_counts_v2(x, axis, out_idx=out_idx)[:2]


@translates("UniqueWithCounts")
def unique_with_counts(x: Value, *, out_idx: DType) -> list[Value]:
    return unique_with_counts_v2(x, p.constant([], INT64), out_idx=out_idx)


@translates("Unique")
def unique_v1(x: Value, *, out_idx: DType) -> list[Value]:
    return unique_with_counts(x, out_idx=out_idx)[:2]


@translates("ListDiff")
def list_diff(x: Value, y: Value, *, out_idx: DType) -> list[Value]:
    """With `y` put before `x`, an element is not in `y` if it first occurs after it."""
    x, y = as_vector(x, "x"), as_vector(y, "y")
    first, numbers, _ = unique_of_any_type(p.concat(y, x, axis=0))
    kept = p.nonzero(p.gather(first, p.slice_(numbers, [p.size(y)], [p.END])) >= p.size(y))
    return [p.gather(x, kept), p.cast(kept, out_idx)]
