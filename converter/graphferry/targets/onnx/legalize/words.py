"""The steps of a hash that ONNX spells with shifts."""

from __future__ import annotations

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import UINT32, UINT64
from graphferry.ir.primitives.elementwise import shift_left, shift_right
from graphferry.ir.primitives.words import join_words, rotate_right
from graphferry.targets.common.workarounds import works_around


@works_around(join_words)
def join(low: Value, high: Value) -> Value:
    unsigned = p.cast(p.cast(low, UINT32), UINT64)
    return unsigned if high.shape == () and high.within(0, 0) else unsigned | shift_left(p.cast(high, UINT64), 32)


@works_around(rotate_right)
def rotate(x: Value, *, bits: int) -> Value:
    return shift_right(x, bits) | shift_left(x, 64 - bits)
