"""Store weights in as few bytes as they came in. Nothing is rounded, and the runtime widens them when it loads."""

from __future__ import annotations

import numpy as np

from graphferry.ir import Array, Graph, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT16, FLOAT32, INT8, UINT8
from graphferry.ir.primitives.weights import decompress
from graphferry.passes.rewriter import Rewriter

_SMALLEST = 64  # elements; the operator that widens them takes as much as is saved


def _narrowed(weights: Array) -> tuple[Array, float] | None:
    """An array in a smaller type, and what to add to it."""
    least = float(weights.min())
    for dtype, offset in ((INT8, 0.0), (UINT8, least), (FLOAT16, 0.0)):
        with np.errstate(all="ignore"):
            narrow = (weights - np.float32(offset) if offset else weights).astype(dtype)
            if np.array_equal(narrow.astype(FLOAT32) + np.float32(offset), weights):
                return narrow, offset
    return None


class _SmallWeights(Rewriter):
    def __init__(self) -> None:
        super().__init__()
        self.offsets: dict[Value, float] = {}  # by old constant

    def constant(self, old: Value) -> Value:
        if old.dtype != FLOAT32 or old.const is None or old.const.size < _SMALLEST:
            return old
        # A vector saves little, and OpenVINO fuses a layer's slopes or bias only as a plain constant.
        if old.const.size in old.const.shape:
            return old
        if (narrowed := _narrowed(old.const)) is None:
            return old
        self.offsets[old] = narrowed[1]
        return p.constant(narrowed[0])

    def lookup(self, old: Value) -> Value:
        new = super().lookup(old)
        assert isinstance(new, Value)
        if old not in self.offsets:
            return new
        return decompress(new) + self.offsets[old] if self.offsets[old] else decompress(new)


def shrink_weights(graph: Graph) -> Graph:
    return _SmallWeights().run(graph)
