"""Primitives that repeat, pad or locate elements."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphferry.ir import shapes, sizes
from graphferry.ir.builder import EVERY, FIRST, Spec, constant, emit, primitive
from graphferry.ir.composites.arrays import zero
from graphferry.ir.dtypes import INT64
from graphferry.ir.graph import Array, Value
from graphferry.ir.primitives.indexing import nonzero
from graphferry.ir.primitives.layout import Vector, as_dims, unsqueeze, vector
from graphferry.ir.shapes import Dim
from graphferry.support.errors import InvalidGraphError

_SECOND = slice(1, 2)


@primitive(fold=np.tile, moves=FIRST, indexes=_SECOND)
def tile(x: Value, counts: Vector) -> Value:
    """One count for each dimension, none negative."""
    counts = vector(counts)
    known, dims = as_dims(counts), None
    if known is not None:
        if x.shape is not None and x.rank != len(known):
            raise InvalidGraphError(f"{x} cannot be tiled by {len(known)} counts.")
        if all(count == 1 for count in known):
            return x
        dims = [shapes.product(pair) for pair in zip(x.shape or [None] * len(known), known, strict=True)]
    elif x.shape is not None:
        dims = [None] * x.rank
    return emit(tile, [x, counts], Spec(x.dtype, dims))


def _fold_pad(x: Array, widths: Array, fill: Array) -> Any:
    before, after = widths.reshape(2, -1)
    result = np.full(before + x.shape + after, fill, x.dtype)
    result[tuple(slice(start, start + size) for start, size in zip(before, x.shape, strict=True))] = x
    return result


def _padded_dim(dim: Dim, before: Dim | None, after: Dim | None) -> Dim | None:
    if isinstance(before, int) and isinstance(after, int):
        return shapes.counted(dim, before + after)
    parts = [part for part in (dim, before, after) if part != 0]
    return parts[0] if len(parts) == 1 else None


@primitive(fold=_fold_pad, moves=slice(0, None, 2), indexes=_SECOND)
def pad(x: Value, widths: Vector, fill: Value | None = None) -> Value:
    """Surround with a scalar, zero by default. `widths` is every width before, then every one after; none negative."""
    widths = vector(widths)
    known = as_dims(widths) or [None] * (2 * x.rank)
    if all(width == 0 for width in known):
        return x
    dims = [_padded_dim(*each) for each in zip(x.dims, known[: x.rank], known[x.rank :], strict=True)]
    return emit(pad, [x, widths, zero(x.dtype) if fill is None else fill], Spec(x.dtype, dims))


@primitive(fold=np.argwhere, finds=EVERY)
def argwhere(mask: Value) -> Value:
    """A row of coordinates for each true element, in row-major order."""
    if mask.is_empty:
        return constant(np.zeros((0, mask.rank), INT64))
    if mask.rank == 1:
        return unsqueeze(nonzero(mask), axes=[1])
    return emit(argwhere, [mask], Spec(INT64, [None, mask.rank], (0, max(map(sizes.largest, mask.dims)) - 1)))
