"""Primitives that combine elements along axes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from graphferry.ir import dtypes, shapes, sizes
from graphferry.ir.builder import EVERY, Spec, constant, emit, largest_size, primitive
from graphferry.ir.dtypes import DType
from graphferry.ir.graph import Array, Value
from graphferry.ir.primitives.layout import broadcast_to, concat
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


def is_never_empty(x: Value, axis: int) -> bool:
    joined = x.node is not None and x.node.primitive is concat and x.node.attrs["axis"] == axis
    parts = x.node.inputs if x.node is not None and joined else [x]
    return any(part.shape is not None and shapes.conflict(part.shape[axis], 0) for part in parts)


def _derive_facts(x: Value, kind: Reduction, axes: Sequence[int] | None, spec: Spec) -> None:
    if kind == "sum":
        spec.bounds = sizes.fitting(sizes.sum_bounds(x, axes), x.dtype)
    elif kind == "prod":
        spec.bounds = sizes.fitting(sizes.product_bounds(x, axes), x.dtype)
        if x.elements is not None and x.rank == 1 and None not in x.elements.flat and x.bounds[0] >= 0:
            total = shapes.product(x.elements.flat)
            total = total if sizes.is_size(total) and (spec.bounds or isinstance(total, Symbol)) else Symbol()
            spec.elements = np.full(shapes.static(spec.shape) or (), total, object)
            spec.bounds = sizes.tightest(spec.bounds, sizes.size_bounds(spec.elements, x.dtype))
    elif axes is not None and all(is_never_empty(x, axis) for axis in axes):
        spec.bounds, spec.below = x.bounds, x.below


@primitive(fold=_fold_reduce)
def reduce(x: Value, *, kind: Reduction, axes: Sequence[int] | None = None, keepdims: bool = False) -> Value:
    """Reduce along `axes`, or along all of them for None."""
    spec = Spec(x.dtype, () if axes is None and not keepdims else None)
    if x.shape is not None:
        axes = sorted({shapes.normalize_axis(a, x.rank) for a in (range(x.rank) if axes is None else axes)})
        spec.shape = [1 if a in axes else d for a, d in enumerate(x.shape) if keepdims or a not in axes]
        if x.is_empty and (shape := shapes.static(spec.shape)) is not None:
            return broadcast_to(constant(identity_of(kind, x.dtype), x.dtype), shape)
    if axes is not None and not axes:
        return x
    if x.dtype in dtypes.INTEGERS:
        _derive_facts(x, kind, axes, spec)
    return emit(reduce, [x], spec, kind=kind, axes=None if axes is None else tuple(axes), keepdims=keepdims)


def _fold_mean(x: Array, *, axes: tuple[int, ...], keepdims: bool) -> Any:
    wide: Any = x.astype(np.complex128 if x.dtype in dtypes.COMPLEXES else np.float64)
    total = wide.sum(axes, keepdims=keepdims)
    return total / np.float64(math.prod(x.shape[axis] for axis in axes))


@primitive(fold=_fold_mean)
def mean(x: Value, *, axes: Sequence[int], keepdims: bool = False) -> Value:
    """Of floats and complex numbers. The mean of nothing is NaN."""
    shape = None
    if x.shape is not None:
        axes = sorted({shapes.normalize_axis(axis, x.rank) for axis in axes})
        shape = [1 if a in axes else d for a, d in enumerate(x.shape) if keepdims or a not in axes]
        if x.is_empty and (known := shapes.static(shape)) is not None:
            return broadcast_to(constant(np.nan, x.dtype), known)
    return emit(mean, [x], Spec(x.dtype, shape), axes=tuple(axes), keepdims=keepdims) if axes else x


@primitive(fold=lambda x, *, axis, kind: getattr(np, f"arg{kind}")(x, axis), finds=EVERY)
def arg_extreme(x: Value, *, axis: int, kind: Literal["max", "min"]) -> Value:
    """The first position of the extreme, along an axis that is not empty, among floats that are not NaN."""
    spec = Spec(dtypes.INT64, None, (0, largest_size() - 1))
    if x.shape is not None:
        axis = shapes.normalize_axis(axis, x.rank)
        length, spec.shape = x.shape[axis], x.shape[:axis] + x.shape[axis + 1 :]
        spec.bounds, spec.below = (0, max(sizes.largest(length) - 1, 0)), None if isinstance(length, int) else length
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
    bounds = sizes.fitting(sizes.sum_bounds(x, [axis]), x.dtype) if x.dtype in dtypes.INTEGERS else None
    return emit(cumsum, [x], Spec(x.dtype, x.shape, bounds), axis=axis)


def all_(x: Value) -> Value:
    return reduce(x, kind="all")


def any_(x: Value) -> Value:
    return reduce(x, kind="any")
