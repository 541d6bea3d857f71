"""Features' ids side by side, along the first or last axis of one tensor. Dimensions of 1 are dropped on the way in."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT64
from graphferry.passes.matching import looked_through, operands
from graphferry.passes.optimizing.lookups.features import without_ones


def ones_of(x: Value) -> list[int]:
    return [axis for axis, dim in enumerate(x.dims) if dim == 1]


def _as_column(x: Value) -> Value:
    if x.dims[-1:] == (1,):
        return p.squeeze(x, axes=ones_of(x)[:-1])
    return p.unsqueeze(p.squeeze(x, axes=ones_of(x)), axes=[-1])


def take_columns(matrix: Value, columns: Sequence[int], axis: int) -> Value:
    is_whole = matrix.dims[axis] == len(columns) and list(columns) == list(range(len(columns)))
    return matrix if is_whole else p.gather(matrix, p.constant(columns, INT64), axis=axis)


def _cut_from(x: Value) -> tuple[Value, int] | None:
    """The tensor and the column, if `x` is `tensor[..., column]`."""
    lead, x = without_ones(x.dims), looked_through(x, p.squeeze, p.unsqueeze)
    whole, *bounds = operands(x, p.gather, p.slice_) or [x]
    if x.node is None or not bounds or not whole.shape or any(bound.const is None for bound in bounds):
        return None
    *others, width = whole.shape
    if tuple(others) != lead or not isinstance(width, int) or without_ones(x.dims) != lead:
        return None
    cut = x.node.primitive.fold
    attrs = x.node.attrs
    if cut is None or attrs.get("batch_dims") or attrs.get("axes", (attrs.get("axis"),)) != (len(others),):
        return None
    picked = cut(np.arange(width).reshape([1] * len(others) + [width]), *(bound.const for bound in bounds), **attrs)
    return (whole, picked.item()) if picked.size == 1 else None


def _cuts_of_one(sources: Sequence[Value]) -> list[tuple[Value, int]]:
    cuts = [cut for cut in map(_cut_from, sources) if cut]
    return cuts if len(cuts) == len(sources) and len({whole for whole, _ in cuts}) == 1 else []


def axis_for(sources: Sequence[Value]) -> int:
    """Vectors are stacked as rows: that is one copy each, and steps with a constant for each row are quicker too."""
    return 0 if all(x.rank == 1 and x.dims != (1,) for x in sources) and not _cuts_of_one(sources) else -1


def side_by_side(sources: Sequence[Value], axis: int) -> Value:
    if axis == 0:
        return p.stack(sources)
    if cuts := _cuts_of_one(sources):
        return take_columns(cuts[0][0], [column for _, column in cuts], axis)
    return p.concat(*map(_as_column, sources), axis=axis)
