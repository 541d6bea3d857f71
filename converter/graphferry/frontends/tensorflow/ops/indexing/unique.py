"""Ops that treat a tensor as a set. Elements keep the order in which they first occur."""

from __future__ import annotations

from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value, dtypes, shapes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT64, DType
from graphferry.ir.primitives.functions import is_nan
from graphferry.ir.primitives.ordering import unique
from graphferry.oplib.arguments import as_vector, known_ints
from graphferry.support.errors import InvalidGraphError


def _unique(x: Value) -> list[Value]:
    """`unique_v1` for any type. A NaN differs from everything, itself included."""
    if x.dtype in dtypes.COMPLEXES:
        x = p.as_matrix(p.stack([p.real(x), p.imag(x)], -1), 1)
    if x.dtype not in dtypes.FLOATS:
        return unique(x)
    unequal = is_nan(x)
    # Both zeros become the positive one, for a runtime that compares bits.
    numbers = unique(p.where(unequal | p.equal(x, 0), 0, x))[1]
    alone = p.reduce(unequal, kind="any", axes=range(1, x.rank))
    return unique(p.where(alone, -1 - p.arange(p.dim(x, 0)), numbers))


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
    first, numbers, counts = _unique(rows)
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
    first, numbers, _ = _unique(p.concat(y, x, axis=0))
    kept = p.nonzero(p.gather(first, p.slice_(numbers, [p.size(y)], [p.END])) >= p.size(y))
    return [p.gather(x, kept), p.cast(kept, out_idx)]
