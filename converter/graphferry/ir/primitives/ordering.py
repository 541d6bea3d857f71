"""Primitives that sort elements, or tell them apart."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphferry.ir import dtypes, shapes, sizes
from graphferry.ir.builder import EVERY, Spec, constant, emit, emit_many, primitive
from graphferry.ir.composites.arrays import as_size, dims, zeros
from graphferry.ir.dtypes import BOOL, INT64
from graphferry.ir.graph import Array, Value
from graphferry.ir.primitives.indexing import gather
from graphferry.ir.primitives.layout import as_dims, vector
from graphferry.ir.shapes import Dim, Symbol


def positions_along(length: Dim, shape: shapes.PartialShape) -> Spec:
    """What is known of positions along an axis of this length."""
    return Spec(INT64, shape, (0, max(sizes.largest(length) - 1, 0)), length if isinstance(length, Symbol) else None)


def along_last_axis(x: Value, positions: Value) -> Value:
    """From each innermost row of `x`, the elements that the same row of `positions` names."""
    return gather(x, positions, axis=x.rank - 1, batch_dims=x.rank - 1)


def top_specs(x: Value, k: Value) -> list[Spec]:
    shape = [*x.dims[:-1], *(as_dims(vector([k])) or [None])]
    complete = shapes.complete(shape)
    bounds = x.bounds if x.dtype in dtypes.INTEGERS else None
    return [Spec(x.dtype, complete, bounds, x.below), positions_along(x.dims[-1], complete)]


def _fold_top_k(x: Array, k: Array) -> Any:
    backwards = np.argsort(x[..., ::-1], axis=-1, kind="stable")
    positions = x.shape[-1] - 1 - backwards[..., ::-1][..., : int(k)]
    return np.take_along_axis(x, positions, -1), positions


@primitive(fold=_fold_top_k, indexes=slice(1, 2), finds=slice(1, 2))
def top_k(x: Value, k: Value | int) -> list[Value]:
    """The `k` greatest along the last axis, descending, and their positions. Of equals the earliest comes first.

    There must be `k` elements, and none may be NaN.
    """
    k = as_size(k)
    specs = top_specs(x, k)
    if x.is_empty or 0 in (specs[0].shape or ()):
        return [zeros([dims(x, 0, -1), k], spec.dtype) for spec in specs]
    return emit_many(top_k, [x, k], specs)


def _fold_unique(x: Array) -> Any:
    numbers: dict[Any, int] = {}
    rows = x.tolist() if x.ndim == 1 else map(tuple, x.tolist())
    owners = np.array([numbers.setdefault(row, len(numbers)) for row in rows])
    return np.unique(owners, return_index=True)[1], owners, np.bincount(owners)


@primitive(fold=_fold_unique, finds=EVERY)
def unique(x: Value) -> list[Value]:
    """Number the distinct elements of a vector, or rows of a matrix, in the order in which they first occur.

    The results are where each first occurs, the number of each element, and how often each occurs.
    A matrix must have a column, and no element may be NaN.
    """
    length, count = x.dims[0], Symbol()
    if length == 0:
        return [constant([], INT64)] * 3
    if length == 1:
        return [constant([number], INT64) for number in (0, 0, 1)]
    owners = positions_along(length, [length])
    owners.below = count
    counts = Spec(INT64, [count], (1, sizes.largest(length)))
    return emit_many(unique, [x], [positions_along(length, [count]), owners, counts])


@primitive(fold=lambda x: np.isnan(x).any())
def has_nan(x: Value) -> Value:
    """One scalar for the whole tensor."""
    if x.dtype not in dtypes.FLOATS or x.is_empty:
        return constant(False)
    return emit(has_nan, [x], Spec(BOOL, ()))
