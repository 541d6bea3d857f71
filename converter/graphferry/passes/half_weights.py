"""Store weights as float16, on request. The model still computes in its own types."""

from __future__ import annotations

import warnings
from collections.abc import Sequence

import numpy as np

from graphferry.errors import GraphferryWarning, printable
from graphferry.ir import Array, Graph, Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import SMALLEST_WEIGHT, Spec, emit, primitive
from graphferry.ir.dtypes import FLOAT16, FLOAT32
from graphferry.passes.rewriter import Rewriter


@primitive(elementwise=True)
def decompress(weights: Value) -> Value:
    """A cast from float16 to float32 that is never folded."""
    return emit(decompress, [weights], Spec(FLOAT32, weights.shape))


def stored(x: Value) -> Array | None:
    """The array of a constant, whether or not it has been halved."""
    return x.node.inputs[0].const if x.node is not None and x.node.primitive is decompress else x.const


def halved(weights: Array) -> Array | None:
    """None if they overflow."""
    try:
        with np.errstate(over="raise", under="ignore"):
            return weights.astype(FLOAT16)
    except FloatingPointError:
        return None


def warn_of_overflow(origins: Sequence[str]) -> None:
    if names := printable(", ".join(origins)):
        warnings.warn(f"these weights overflow float16 and stay float32: {names}", GraphferryWarning, stacklevel=3)


class _HalfWeights(Rewriter):
    def __init__(self) -> None:
        super().__init__()
        self.overflowing: list[str] = []

    def constant(self, old: Value) -> Value:
        # Rounding what is no weight costs accuracy and saves little.
        if old.dtype != FLOAT32 or old.const is None or old.const.size < SMALLEST_WEIGHT or old.is_pattern:
            return old
        if (half := halved(old.const)) is None:
            self.overflowing.append(old.origin)
        return old if half is None else p.constant(half)

    def lookup(self, old: Value) -> Value:
        new = super().lookup(old)
        assert isinstance(new, Value)
        return new if new.dtype == old.dtype else decompress(new)


def halve_weights(graph: Graph) -> Graph:
    rewriter = _HalfWeights()
    result = rewriter.run(graph)
    warn_of_overflow(rewriter.overflowing)
    return result
