"""What the quantization ops share. Each takes TensorFlow's steps in its order, since the last digit picks the level."""

from __future__ import annotations

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives import functions as f
from graphferry.oplib.ranks import shaped
from graphferry.support.errors import InvalidGraphError


def clipped(x: Value, low: Value, high: Value) -> Value:
    """`low` wins if it is the greater. NaN stays."""
    if low.shape == high.shape == () and low.const is not None and high.const is not None and low.const <= high.const:
        return f.clamp(x, low=float(low.const), high=float(high.const))
    return p.maximum(p.minimum(x, high), low)


def check_axis(x: Value, axis: int) -> None:
    if axis < -1 or (axis >= 0 and axis >= x.rank):
        raise InvalidGraphError(f"axis {axis} is out of range for {x}; -1 stands for the whole tensor.")


def along_axis(limit: Value, x: Value, axis: int) -> Value:
    """One limit for the tensor if `axis` is -1, and else one for each slice, so that it broadcasts against `x`."""
    check_axis(x, axis)
    if axis == -1:
        return shaped(limit, [], "a limit of the range")
    limit = shaped(limit, [p.dim(x, axis)], "the limits of the ranges")
    return p.unsqueeze(limit, axes=range(1, x.rank - axis))
