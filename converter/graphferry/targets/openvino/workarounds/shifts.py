"""OpenVINO's shifts have no vector kernel, and take forty times as long as a product. A hash is mostly shifts.

Needed for: OpenVINO 2026.5
Test: layer_tests/strings/test_hashing.py
"""

from __future__ import annotations

import math

from graphferry.ir import Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32, INT32
from graphferry.ir.primitives.elementwise import shift_left, shift_right
from graphferry.targets.common.workarounds import works_around

_FEW = 64  # elements up to which one slow operation is quicker than four fast ones


def _bits(x: Value, count: Value) -> int | None:
    shape = shapes.static(x.shape)
    if x.dtype != INT32 or count.shape != () or count.const is None or x.shape is None:
        return None
    return int(count.const) if (shape is None or math.prod(shape) > _FEW) and 0 < count.const < 32 else None


@works_around(shift_left)
def left_by_multiplying(x: Value, count: Value) -> Value | None:
    return None if (bits := _bits(x, count)) is None else x * (2**bits if bits < 31 else -(2**31))


@works_around(shift_right)
def right_by_scaling(x: Value, count: Value) -> Value | None:
    """Without the bits that are shifted out, up to 24 are left, which float32 holds exactly."""
    if (bits := _bits(x, count)) is None:
        return None

    def scaled(mask: int) -> Value:
        return p.cast(p.cast(x & mask, FLOAT32) * 2.0**-bits, INT32)

    if x.within(-(2 ** (24 + bits)), 2 ** (24 + bits)):
        return scaled(-(2**bits))
    return scaled(-256) | scaled(256 - 2**bits)
