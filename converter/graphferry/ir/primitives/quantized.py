"""Floats that are whole multiples of a step, their product in integers, and rounding to such levels."""

from __future__ import annotations

from typing import Literal

import numpy as np

from graphferry.ir import shapes
from graphferry.ir.builder import Spec, emit, primitive
from graphferry.ir.graph import Value


@primitive(elementwise=True)
def dequantized(levels: Value, step: Value, *, lowest: int | None) -> Value:
    """`levels` times the constant `step`. It lasts only until the pass that looks for products of two such tensors.

    The levels are whole float32 numbers or NaN. They are constant, or else among the 256 from `lowest` on.
    """
    return emit(
        dequantized, [levels, step], Spec(levels.dtype, shapes.broadcast(levels.shape, step.shape)), lowest=lowest
    )


@primitive()
def integer_matmul(levels: Value, weights: Value, zeros: Value, *, lowest: int) -> Value:
    """The float32 product of such levels with `weights - zeros`, a uint8 matrix and a uint8 for each of its columns."""
    spec = Spec(levels.dtype, [*levels.dims[:-1], weights.dims[1]])
    return emit(integer_matmul, [levels, weights, zeros], spec, lowest=lowest)


@primitive(fold=lambda x, *, low, high: np.clip(np.rint(x), low, high), elementwise=True)
def nearest_level(x: Value, *, low: int, high: int) -> Value:
    """The nearest whole float32 number from `low` to `high`; of two, the even one. NaN has no level, and gives any."""
    return emit(nearest_level, [x], Spec(x.dtype, x.shape), low=low, high=high)


@primitive(fold=lambda x, *, kind, axes: getattr(np, kind)(x, axes, keepdims=True, initial=0))
def range_end(x: Value, *, kind: Literal["min", "max"], axes: tuple[int, ...]) -> Value:
    """An end of the range that floats are quantized to. It takes in 0, and may pass over NaN. The axes are kept."""
    shape = [1 if axis in axes else dim for axis, dim in enumerate(x.dims)]
    return emit(range_end, [x], Spec(x.dtype, shape), kind=kind, axes=axes)
