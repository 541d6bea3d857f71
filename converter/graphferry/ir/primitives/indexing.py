"""Primitives that read and write by position. They take indices to be valid: see `checks`."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from graphferry.ir import shapes, sizes
from graphferry.ir.builder import EVERY, FIRST, Spec, constant, emit, largest_size, primitive
from graphferry.ir.dtypes import INT32, INT64
from graphferry.ir.graph import Array, Value
from graphferry.ir.primitives.elementwise import cast
from graphferry.ir.shapes import Symbol
from graphferry.support.errors import InvalidGraphError

_SECOND = slice(1, 2)
_COMBINE: dict[str, np.ufunc] = {"sum": np.add, "prod": np.multiply, "max": np.maximum, "min": np.minimum}


def _as_index(indices: Value | int) -> Value:
    if isinstance(indices, int):
        return constant(indices, INT64)
    return indices if indices.dtype in (INT32, INT64) else cast(indices, INT32 if indices.dtype.itemsize < 4 else INT64)


def _fold_gather(params: Array, indices: Array, *, axis: int, batch_dims: int) -> Any:
    if batch_dims:
        pairs = zip(params, indices, strict=True)
        parts = [_fold_gather(x, np.asarray(i), axis=axis - 1, batch_dims=batch_dims - 1) for x, i in pairs]
        return np.array(parts, params.dtype)
    length = params.shape[axis]
    if indices.size and not 0 <= indices.min() <= indices.max() < length:
        raise InvalidGraphError(f"an index is not in [0, {length}).")
    return np.take(params, indices, axis)


@primitive(fold=_fold_gather, moves=FIRST, indexes=_SECOND)
def gather(params: Value, indices: Value | int, *, axis: int = 0, batch_dims: int = 0) -> Value:
    """TensorFlow's GatherV2. `batch_dims` is not negative, and needs both ranks if it is not 0."""
    indices, dims = _as_index(indices), None
    if params.shape == indices.shape == (1,) and indices.const == 0:
        return params
    if params.shape is not None:
        axis = shapes.normalize_axis(axis, params.rank)
        if indices.shape is not None:
            pairs = zip(params.shape[:batch_dims], indices.shape, strict=False)
            batch = [b if isinstance(b, int) else a for a, b in pairs]
            dims = [
                *batch,
                *params.shape[batch_dims:axis],
                *indices.shape[batch_dims:],
                *params.shape[axis + 1 :],
            ]
    return emit(gather, [params, indices], Spec(params.dtype, dims), axis=axis, batch_dims=batch_dims)


def _fold_scatter(base: Array, indices: Array, updates: Array, *, reduce: str) -> Array:
    if not 0 <= indices.min() <= indices.max() < len(base):
        raise InvalidGraphError(f"an index is not in [0, {len(base)}).")
    result = base.copy()
    _COMBINE[reduce].at(result, indices, updates)
    return result


@primitive(fold=_fold_scatter, indexes=_SECOND)
def scatter(base: Value, indices: Value, updates: Value, *, reduce: Literal["sum", "prod", "max", "min"]) -> Value:
    """Combine row `i` of `updates` into row `indices[i]` of `base`.

    No runtime fixes the winner among duplicates of a plain overwrite: see `last_writer` and `put`.
    """
    if indices.is_empty or updates.is_empty:
        return base
    spec = Spec(base.dtype, base.dims)
    if reduce in ("max", "min") and base.dtype.kind in "iu":
        spec.bounds = min(base.bounds[0], updates.bounds[0]), max(base.bounds[1], updates.bounds[1])
    if reduce == "sum" and base.dtype.kind in "iu":
        low, high = sizes.sum_bounds(updates, None if updates.shape is None else [0])
        spec.bounds = sizes.fitting((base.bounds[0] + low, base.bounds[1] + high), base.dtype)
    return emit(scatter, [base, _as_index(indices), updates], spec, reduce=reduce)


def _fold_put(base: Array, indices: Array, rows: Array) -> Array:
    if not 0 <= indices.min() <= indices.max() < len(base):
        raise InvalidGraphError(f"an index is not in [0, {len(base)}).")
    result = base.copy()
    result[indices] = rows
    return result


@primitive(fold=_fold_put, moves=slice(0, None, 2), indexes=_SECOND)
def put(base: Value, indices: Value, rows: Value) -> Value:
    """Replace row `indices[i]` of `base` by row `i` of `rows`. Rows with the same index must be the same."""
    if base.is_empty or indices.is_empty or rows.is_empty:
        return base
    return emit(put, [base, _as_index(indices), rows], Spec(base.dtype, base.dims))


@primitive(fold=np.flatnonzero, finds=EVERY)
def nonzero(mask: Value) -> Value:
    """The positions at which a boolean vector is true, ascending."""
    (length,) = mask.dims
    if length == 0:
        return constant([], INT64)
    bounds = 0, sizes.largest(length) - 1
    return emit(nonzero, [mask], Spec(INT64, [None], bounds, length if isinstance(length, Symbol) else None))


def _fold_ranges(starts: Array, splits: Array) -> Any:
    return np.arange(splits[-1]) + np.repeat(starts - splits[:-1], np.diff(splits))


@primitive(fold=_fold_ranges, indexes=_SECOND)
def ranges(starts: Value, splits: Value) -> Value:
    """For each row of the sorted `splits`, which begin with 0, consecutive numbers from its start; all rows joined."""
    spec = Spec(starts.dtype, [None])
    if starts.dtype.kind in "iu":
        longest = max(min(splits.bounds[1], largest_size()), 1)
        spec.bounds = sizes.fitting((starts.bounds[0], starts.bounds[1] + longest - 1), starts.dtype)
    return emit(ranges, [starts, splits], spec)
