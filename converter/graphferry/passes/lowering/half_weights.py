"""Store weights as float16, on request. The model still computes in its own types."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from graphferry.ir import Array, Graph, Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import SMALLEST_WEIGHT
from graphferry.ir.dtypes import FLOAT16, FLOAT32
from graphferry.ir.primitives.weights import decompress
from graphferry.passes.rewriter import Rewriter
from graphferry.support.diagnostics import warn
from graphferry.support.errors import printable

_FAINTEST, _LARGEST_ROUNDED = 2.0**-18, 2.0**11
_LONGEST_SCALE = 4096


def _has_a_faint_line(weights: Array) -> bool:
    """Whether some row, column or channel has no number that float16 keeps two digits of."""
    is_faint = (np.abs(weights) < _FAINTEST) & (weights != 0)
    if not is_faint.any():
        return False
    is_clear = np.abs(weights) >= _FAINTEST
    if not is_clear.any():
        return True
    for axis in range(weights.ndim):
        others = tuple(other for other in range(weights.ndim) if other != axis)
        # Among many single numbers, some are near 0 by chance. A short vector is a scale for each feature.
        is_a_table_of_numbers = weights.shape[axis] == weights.size > _LONGEST_SCALE
        if not is_a_table_of_numbers and (is_faint.any(others) & ~is_clear.any(others)).any():
            return True
    return False


def halved(weights: Array) -> Array | None:
    """None if more than their last digits would be lost."""
    with np.errstate(over="ignore", under="ignore"):
        half = weights.astype(FLOAT16)
    # Past this, float16 lacks whole numbers: such constants are ids, counts or prices, or else they overflow.
    is_large = np.abs(weights) > _LARGEST_ROUNDED
    return None if (half[is_large] != weights[is_large]).any() or _has_a_faint_line(weights) else half


def warn_of_whole_weights(origins: Sequence[str]) -> None:
    if names := printable(", ".join(origins)):
        text = f"these weights are too large or too small for float16, and stay float32: {names}"
        warn(text)


class _HalfWeights(Rewriter):
    def __init__(self) -> None:
        super().__init__()
        self.kept_whole: list[str] = []

    def constant(self, old: Value) -> Value:
        # Rounding what is no weight costs accuracy and saves little.
        if old.dtype != FLOAT32 or old.const is None or old.const.size < SMALLEST_WEIGHT or old.is_pattern:
            return old
        if (half := halved(old.const)) is None:
            self.kept_whole.append(old.origin)
        return old if half is None else p.constant(half)

    def lookup(self, old: Value) -> Value:
        new = super().lookup(old)
        assert isinstance(new, Value)
        return new if new.dtype == old.dtype else decompress(new)


def halve_weights(graph: Graph) -> Graph:
    rewriter = _HalfWeights()
    result = rewriter.run(graph)
    warn_of_whole_weights(rewriter.kept_whole)
    return result
