"""Weights that are stored in float16 or in bytes."""

from __future__ import annotations

from graphferry.ir import Array, Value
from graphferry.ir.builder import Spec, emit, primitive
from graphferry.ir.dtypes import FLOAT32


@primitive(elementwise=True)
def decompress(weights: Value) -> Value:
    """A cast to float32 that is never folded."""
    return emit(decompress, [weights], Spec(FLOAT32, weights.shape))


def stored(x: Value) -> Array | None:
    """The array of a constant, whether or not it has been halved."""
    return x.node.inputs[0].const if x.node is not None and x.node.primitive is decompress else x.const
