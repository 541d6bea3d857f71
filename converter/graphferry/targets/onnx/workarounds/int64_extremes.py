"""Maxima and minima of int64.

The vector code of onnxruntime 1.23 compares low words as signed, so it takes 2**31 for less than 1.

Needed for: onnxruntime 1.23
Test: layer_tests/targets/test_wide_values.py::test_extremes_within_one_high_word
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphferry.ir import Value, dtypes, shapes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT32, INT64
from graphferry.ir.graph import Primitive
from graphferry.ir.primitives.reductions import Reduction
from graphferry.passes.rewriter import Pair
from graphferry.targets.common.word_extremes import reduce_words
from graphferry.targets.common.workarounds import works_around, works_around_each

_WORD = 2**32


def is_ordered_rightly(*operands: Value) -> bool:
    """Whether they are 32-bit numbers, or too few for vector code."""
    if operands[0].dtype != INT64 or all(x.within(*dtypes.limits(INT32)) for x in operands):
        return True
    return all((shape := shapes.static(x.shape)) is not None and set(shape) <= {1} for x in operands)


@works_around_each(p.maximum, p.minimum)
def by_comparison(op: Primitive[..., Any], x: Value, y: Value) -> Value | None:
    if is_ordered_rightly(x, y):
        return None
    return p.where(x < y, y, x) if op is p.maximum else p.where(x < y, x, y)


@works_around(p.reduce)
def word_by_word(x: Value, *, kind: Reduction, axes: Sequence[int] | None, keepdims: bool) -> Value | None:
    if kind not in ("max", "min") or is_ordered_rightly(x):
        return None
    unsigned = x & (_WORD - 1)
    high, low = p.cast((x - unsigned) // _WORD, INT32), p.cast(unsigned - _WORD // 2, INT32)
    best = reduce_words(Pair(low, high), kind=kind, axes=axes, keepdims=keepdims)
    return p.cast(best.second, INT64) * _WORD + (p.cast(best.first, INT64) + _WORD // 2)
