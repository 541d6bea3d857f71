"""Floats that are whole multiples of a step, and their product in integers."""

from __future__ import annotations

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
