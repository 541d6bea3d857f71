"""64-bit words whose arithmetic is meant to wrap. A target without 64 bits keeps all of them, and guards none."""

from __future__ import annotations

import numpy as np

from graphferry.ir import shapes
from graphferry.ir.builder import Spec, emit, primitive
from graphferry.ir.dtypes import UINT32, UINT64
from graphferry.ir.graph import Array, Value


def _fold_join(low: Array, high: Array) -> Array:
    joined: Array = low.astype(UINT32).astype(UINT64) | high.astype(UINT64) << np.uint64(32)
    return joined


@primitive(fold=_fold_join, elementwise=True)
def join_words(low: Value, high: Value) -> Value:
    """The uint64 that has the bits of two int32."""
    return emit(join_words, [low, high], Spec(UINT64, shapes.broadcast(low.shape, high.shape)))


@primitive(fold=lambda x, *, bits: x >> np.uint64(bits) | x << np.uint64(64 - bits), elementwise=True)
def rotate_right(x: Value, *, bits: int) -> Value:
    """A uint64, by 1 to 63 bits."""
    return emit(rotate_right, [x], Spec(UINT64, x.shape), bits=bits)
