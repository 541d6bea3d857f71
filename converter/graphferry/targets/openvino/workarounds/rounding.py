"""Roundings that OpenVINO changes: it multiplies by a reciprocal, skips casts to float16, and truncates to bfloat16.

Needed for: OpenVINO 2026.5
Test: tests/runtime_faults/test_maths.py::test_openvino_divides_by_a_reciprocal
"""

from __future__ import annotations

import math

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import as_written
from graphferry.ir.composites.formulas import is_finite, truncate
from graphferry.ir.dtypes import BFLOAT16, FLOAT16, FLOAT32, FLOAT64, INT32, INT64, INTEGERS, DType
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives import ieee
from graphferry.targets.common.opaque import opaque
from graphferry.targets.common.workarounds import works_around
from graphferry.targets.openvino.workarounds.registers import unfused

_STAGE = 2.0**20  # a quotient up to twice this is found to within one
_HUGE = 2.0**100


def _leading(x: Value, bits: int) -> Value:
    """Rounded to so many significant bits (Veltkamp's splitting)."""
    scaled = x * (2.0 ** (24 - bits) + 1)
    return scaled - (scaled - x)


def _residual(x: Value, quotient: Value, y: Value) -> Value:
    """x - quotient * y, without the product's rounding (Dekker's product)."""
    product, q_high, y_high = quotient * y, _leading(quotient, 12), _leading(y, 12)
    q_low, y_low = quotient - q_high, y - y_high
    return (x - product) - (q_high * y_high - product + q_high * y_low + q_low * y_high + q_low * y_low)


def _is_power_of_two(x: Value) -> bool:
    return x.const is not None and x.shape == () and abs(math.frexp(float(x.const))[0]) == 0.5


def _with_a_moderate_divisor(x: Value, y: Value) -> tuple[Value, Value]:
    """The same quotient. A huge divisor would overflow when it is split."""
    if y.const is not None and not (abs(y.const) > _HUGE).any():
        return x, y
    scale = p.where(f.abs_(y) > _HUGE, p.constant(2.0**-32, FLOAT32), 1)
    return x * scale, y * scale


@works_around(ieee.div)
def correctly_rounded(x: Value, y: Value) -> Value:
    """Where the correction overflows, at a quotient past 2**115 or the largest dividends, the last digit may be off."""
    with as_written():
        if _is_power_of_two(y):
            return x / y
        dividend, divisor = p.cast(x, FLOAT32), p.cast(y, FLOAT32)
        if y.dtype != FLOAT16:
            dividend, divisor = _with_a_moderate_divisor(dividend, divisor)
        quotient = dividend / divisor
        correction = _residual(dividend, quotient, divisor) / divisor
        result = p.where(is_finite(correction), quotient + correction, quotient)
        # The parts of a divisor that varies take up so many registers that little fits in the same kernel.
        return p.cast(result if y.const is not None else unfused(result), x.dtype)


@works_around(ieee.mul)
def unmerged_product(x: Value, y: Value) -> Value:
    return opaque(x * y)


@works_around(f.fmod)
def fmod(x: Value, y: Value) -> Value:
    """OpenVINO's own rounds the product of quotient and divisor, which is most of the remainder."""
    dtype, x, y = x.dtype, p.cast(x, FLOAT32), p.cast(y, FLOAT32)
    size, modulus = f.abs_(x), f.abs_(y)
    if _is_power_of_two(y) and y.const is not None and abs(y.const) >= 1:
        return p.cast(x - truncate(x / y) * y, dtype)
    hard = is_finite(x) & (modulus > 0) & (size >= modulus) & ((size > modulus * _STAGE**2 * 2) | (size > _HUGE))
    p.enforce(~hard, cause="a float remainder has a quotient past 2**41, which OpenVINO cannot make exact")
    rest = size
    for multiple in (modulus * _STAGE, modulus):
        quotient = f.round_(rest / multiple)
        rest = p.where(f.abs_(rest) < multiple, rest, _residual(rest, quotient, multiple))
    rest = p.where(rest < 0, rest + modulus, rest)
    return p.cast(p.where(x < 0, -rest, rest), dtype)


def _as_float16(x: Value) -> Value:
    size = f.abs_(x)
    finite = p.where(size < 2.0**-14, f.round_(x * 2.0**24) * 2.0**-24, _leading(x, 11))
    return p.where(size < 65520, finite, x * math.inf)


def _as_bfloat16(x: Value) -> Value:
    size = f.abs_(x)
    finite = p.where(size < 1, _leading(x, 8), _leading(x * 2.0**-20, 8) * 2.0**20)
    return p.where(size < math.inf, finite, x)


@works_around(p.convert)
def half_precision(x: Value, *, dtype: DType) -> Value | None:
    with as_written():
        if dtype == FLOAT16 and x.dtype in (FLOAT32, FLOAT64):
            return p.cast(_as_float16(p.cast(x, FLOAT32)), dtype)
        if dtype == BFLOAT16 and x.dtype in (FLOAT16, FLOAT32, FLOAT64, INT32, INT64):
            return p.cast(_as_bfloat16(p.cast(x, FLOAT32)), dtype)
        computed = x.node is not None and x.node.primitive.moves is None
        rounded = x.node is not None and x.node.primitive is p.convert and x.node.inputs[0].dtype not in INTEGERS
        if x.dtype == FLOAT16 and dtype in (FLOAT32, FLOAT64) and computed and not rounded:
            return p.cast(_as_float16(p.cast(x, FLOAT32)), dtype)
    return None
