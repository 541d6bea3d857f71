"""Primitives that combine elements along axes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from graphferry.ir import dtypes, shapes
from graphferry.ir.builder import Spec, constant, current_scope, emit, primitive
from graphferry.ir.dtypes import DType
from graphferry.ir.graph import Array, Value
from graphferry.ir.primitives.layout import LARGEST_SIZE, broadcast_to
from graphferry.ir.shapes import Symbol

Reduction: TypeAlias = Literal["sum", "prod", "max", "min", "all", "any"]

_UFUNCS: dict[str, np.ufunc] = {
    "sum": np.add, "prod": np.multiply, "max": np.maximum, "min": np.minimum,
    "all": np.logical_and, "any": np.logical_or,
}  # fmt: skip


def identity_of(kind: Reduction, dtype: DType) -> Any:
    """What reducing no elements gives."""
    if kind in ("max", "min"):
        low, high = (-np.inf, np.inf) if dtype in dtypes.FLOATS else dtypes.limits(dtype)
        return low if kind == "max" else high
    return int(kind in ("prod", "all"))


def _fold_reduce(x: Array, *, kind: Reduction, axes: tuple[int, ...] | None, keepdims: bool) -> Any:
    initial = identity_of(kind, x.dtype)
    x = x.astype(np.float32) if x.dtype in (dtypes.FLOAT16, dtypes.BFLOAT16) else x
    return _UFUNCS[kind].reduce(x, axis=axes, dtype=x.dtype, keepdims=keepdims, initial=initial)


@primitive(fold=_fold_reduce)
def reduce(x: Value, *, kind: Reduction, axes: Sequence[int] | None = None, keepdims: bool = False) -> Value:
    """Reduce along `axes`, or along all of them for None."""
    spec = Spec(x.dtype, () if axes is None and not keepdims else None)
    if x.shape is not None:
        axes = sorted({shapes.normalize_axis(a, x.rank) for a in (range(x.rank) if axes is None else axes)})
        spec.shape = [1 if a in axes else d for a, d in enumerate(x.shape) if keepdims or a not in axes]
        if x.is_empty and (shape := shapes.static(spec.shape)) is not None:
            return broadcast_to(constant(identity_of(kind, x.dtype), x.dtype), shape)
        if (
            kind in ("max", "min")
            and x.dtype in dtypes.INTEGERS
            and all(isinstance(x.shape[a], int) and x.shape[a] != 0 for a in axes)
        ):
            spec.bounds, spec.below = x.bounds, x.below
    if axes is not None and not axes:
        return x
    sizes = None if x.elements is None or x.rank != 1 else list(x.elements)
    if kind == "prod" and sizes is not None and None not in sizes and x.bounds[0] >= 0:
        total = shapes.product(sizes)
        spec.elements = np.full((1,) if keepdims else (), Symbol() if total is None else total, object)
    is_size = spec.elements is not None or current_scope().counting
    if kind == "prod" and is_size and x.dtype in dtypes.INTEGERS and x.bounds[0] >= 0:
        spec.bounds = 0, min(LARGEST_SIZE, dtypes.limits(x.dtype)[1])
    return emit(reduce, [x], spec, kind=kind, axes=None if axes is None else tuple(axes), keepdims=keepdims)


def _fold_mean(x: Array, *, axes: tuple[int, ...], keepdims: bool) -> Any:
    total = np.sum(x, axes, np.complex128 if x.dtype in dtypes.COMPLEXES else np.float64, keepdims=keepdims)
    return total / np.float64(math.prod(x.shape[axis] for axis in axes))


@primitive(fold=_fold_mean)
def mean(x: Value, *, axes: Sequence[int], keepdims: bool = False) -> Value:
    """Of floats and complex numbers. The mean of nothing is NaN."""
    shape = None
    if x.shape is not None:
        axes = sorted({shapes.normalize_axis(axis, x.rank) for axis in axes})
        shape = [1 if a in axes else d for a, d in enumerate(x.shape) if keepdims or a not in axes]
        if x.is_empty and (sizes := shapes.static(shape)) is not None:
            return broadcast_to(constant(np.nan, x.dtype), sizes)
    return emit(mean, [x], Spec(x.dtype, shape), axes=tuple(axes), keepdims=keepdims) if axes else x


@primitive(fold=lambda x, *, axis, kind: getattr(np, f"arg{kind}")(x, axis))
def arg_extreme(x: Value, *, axis: int, kind: Literal["max", "min"]) -> Value:
    """The first position of the extreme, along an axis that is not empty, among floats that are not NaN."""
    spec = Spec(dtypes.INT64, None, (0, LARGEST_SIZE))
    if x.shape is not None:
        axis = shapes.normalize_axis(axis, x.rank)
        length, spec.shape = x.shape[axis], x.shape[:axis] + x.shape[axis + 1 :]
        if isinstance(length, int):
            spec.bounds = 0, max(length - 1, 0)
        else:
            spec.bounds, spec.below = (0, dtypes.limits(dtypes.INT32)[1]), length
    return emit(arg_extreme, [x], spec, axis=axis, kind=kind)


def _fold_log_softmax(x: Array) -> Any:
    shifted = x.astype(np.float64) - x.max(-1, keepdims=True).astype(np.float64)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


@primitive(fold=lambda x: np.exp(_fold_log_softmax(x)))
def softmax(x: Value) -> Value:
    """Along the last axis."""
    return emit(softmax, [x], Spec(x.dtype, x.shape))


@primitive(fold=_fold_log_softmax)
def log_softmax(x: Value) -> Value:
    """Along the last axis."""
    return emit(log_softmax, [x], Spec(x.dtype, x.shape))


@primitive()
def layer_norm(x: Value, scale: Value, bias: Value, *, epsilon: float) -> Value:
    """Along the last axis of a float32 tensor. `scale` and `bias` are vectors of that axis's length."""
    return emit(layer_norm, [x, scale, bias], Spec(x.dtype, x.shape), epsilon=epsilon)


@primitive(fold=lambda x, *, axis: np.cumsum(x, axis, x.dtype))
def cumsum(x: Value, *, axis: int = 0) -> Value:
    """Inclusive running sums."""
    if x.shape is not None:
        axis = shapes.normalize_axis(axis, x.rank)
    return emit(cumsum, [x], Spec(x.dtype, x.shape), axis=axis)


def all_(x: Value) -> Value:
    return reduce(x, kind="all")


def any_(x: Value) -> Value:
    return reduce(x, kind="any")
