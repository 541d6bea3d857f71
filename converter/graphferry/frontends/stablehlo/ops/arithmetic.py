"""Casts, arithmetic, comparisons and bits. Nothing raises: XLA has an answer for every operand."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import ml_dtypes
import numpy as np

from graphferry.frontends.stablehlo.registry import translates, translates_elementwise
from graphferry.ir import Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.composites.formulas import has_sign_bit
from graphferry.ir.dtypes import BOOL, COMPLEXES, FLOATS, INTEGERS, DType
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives.elementwise import shift_left, shift_right
from graphferry.oplib import arithmetic
from graphferry.oplib.bitcast import bitcast
from graphferry.oplib.precision import widened
from graphferry.passes.matching import operands
from graphferry.support.errors import ConversionError


def _width(x: Value) -> int:
    return 8 * x.dtype.itemsize


def _all_ones(dtype: DType) -> int:
    return dtypes.limits(dtype)[1] if dtype.kind == "u" else -1


def _saturated(x: Value, dtype: DType) -> Value:
    """A float as the nearest integer towards zero that the type has. NaN becomes 0."""
    x, (low, high) = widened(x), dtypes.limits(dtype)
    is_above, is_below = x >= float(high + 1), x <= float(low)
    inside = p.cast(p.where(is_above | is_below | f.is_nan(x), 0, x), dtype)
    return p.where(is_above, high, p.where(is_below, low, inside))


@translates_elementwise("stablehlo.convert")
def convert(x: Value, *, dtype: DType) -> Value:
    if x.dtype in COMPLEXES and dtype not in COMPLEXES:
        x = p.real(x)
    if dtype == BOOL and x.dtype != BOOL:
        return p.not_equal(x, 0)
    return _saturated(x, dtype) if x.dtype in FLOATS and dtype in INTEGERS else p.cast(x, dtype)


@translates("stablehlo.bitcast_convert")
def bitcast_convert(x: Value, *, dtype: DType) -> Value:
    return bitcast(x, type=dtype)


@translates_elementwise("stablehlo.reduce_precision")
def reduce_precision(x: Value, *, exponent_bits: int, mantissa_bits: int) -> Value:
    """Numbers that would be subnormal in the smaller format become zeros."""
    for dtype in (x.dtype, dtypes.FLOAT32, dtypes.BFLOAT16, dtypes.FLOAT16):
        facts = ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
        if dtype == x.dtype and exponent_bits >= facts.nexp and mantissa_bits >= facts.nmant:
            return x
        if (exponent_bits, mantissa_bits) == (facts.nexp, facts.nmant):
            least = float(facts.tiny) * (1 - 2.0 ** -(mantissa_bits + 2))  # that rounds to a normal number
            return p.where(f.abs_(widened(x)) < least, 0, p.cast(p.cast(x, dtype), x.dtype))
    cause = f"rounding to {exponent_bits} bits of exponent and {mantissa_bits} of mantissa is not supported."
    raise ConversionError(cause, advice="round to the format of float32, float16 or bfloat16")


def _safe_divisor(y: Value) -> Value:
    """With 1 for 0, and for -1, by which the least number cannot be divided."""
    if y.bounds[0] > 0:
        return y
    return p.where(p.equal(y, 0) | p.equal(y, -1) if y.dtype.kind == "i" else p.equal(y, 0), 1, y)


@translates_elementwise("stablehlo.divide")
def divide(x: Value, y: Value) -> Value:
    """An integer that is divided by 0 has all its bits set."""
    if x.dtype not in INTEGERS:
        return x / y
    quotient = arithmetic.quotient_towards_zero(x, _safe_divisor(y))
    if y.bounds[0] < 0:
        quotient = p.where(p.equal(y, -1), -x, quotient)
    return quotient if y.bounds[0] > 0 else p.where(p.equal(y, 0), _all_ones(x.dtype), quotient)


@translates_elementwise("stablehlo.remainder")
def remainder(x: Value, y: Value) -> Value:
    """An integer that is divided by 0 is left whole."""
    if x.dtype not in INTEGERS:
        return f.fmod(x, y)
    rest = arithmetic.remainder_towards_zero(x, _safe_divisor(y))
    return rest if y.bounds[0] > 0 else p.where(p.equal(y, 0), x, rest)


@translates_elementwise("stablehlo.power")
def power(x: Value, y: Value) -> Value:
    if x.dtype in INTEGERS:
        raise ConversionError("stablehlo.power of integers is not supported.", advice="use jnp.power, which multiplies")
    return f.power(x, y)


def _totally_less(x: Value, y: Value) -> Value:
    """Minus zero is less than zero."""
    p.enforce(~(f.is_nan(x) | f.is_nan(y)), cause="a NaN is ordered by its sign, which cannot be read")
    return (x < y) | (p.equal(x, y) & has_sign_bit(x) & ~has_sign_bit(y))


@translates_elementwise("stablehlo.compare")
def compare(x: Value, y: Value, *, comparison_direction: str, compare_type: str = "") -> Value:
    if comparison_direction in ("GT", "GE"):
        x, y = y, x
    if x.dtype == BOOL:
        x, y = p.cast(x, dtypes.INT32), p.cast(y, dtypes.INT32)
    is_total = compare_type == "TOTALORDER" and x.dtype in FLOATS
    if comparison_direction in ("EQ", "NE"):
        same = ~(_totally_less(x, y) | _totally_less(y, x)) if is_total else p.equal(x, y)
        return same if comparison_direction == "EQ" else ~same
    _refuse_complex(x)
    if comparison_direction in ("LT", "GT"):
        return _totally_less(x, y) if is_total else x < y
    return ~_totally_less(y, x) if is_total else x <= y


def _refuse_complex(x: Value) -> None:
    if x.dtype in COMPLEXES:
        raise ConversionError("ordering complex numbers is not supported.", advice="compare their parts")


@translates_elementwise("stablehlo.maximum")
def maximum(x: Value, y: Value) -> Value:
    _refuse_complex(x)
    return x | y if x.dtype == BOOL else p.maximum(x, y)


@translates_elementwise("stablehlo.minimum")
def minimum(x: Value, y: Value) -> Value:
    _refuse_complex(x)
    return x & y if x.dtype == BOOL else p.minimum(x, y)


@translates_elementwise("stablehlo.select")
def select(condition: Value, x: Value, y: Value) -> Value:
    """Keras negates the mask of a recurrent layer, and its fusion looks for the mask itself."""
    negated = operands(condition, p.logical_not)
    return p.where(negated[0], y, x) if negated else p.where(condition, x, y)


@translates_elementwise("stablehlo.not")
def invert(x: Value) -> Value:
    return ~x if x.dtype == BOOL else x ^ _all_ones(x.dtype)


def _unless_past_the_width(count: Value, shifted: Value, otherwise: Value | int) -> Value:
    """The count is read as unsigned."""
    if count.within(0, _width(count) - 1):
        return shifted
    return p.where((count >= 0) & (count < _width(count)), shifted, otherwise)


@translates_elementwise("stablehlo.shift_left")
def left_shift(x: Value, count: Value) -> Value:
    return _unless_past_the_width(count, shift_left(x, arithmetic.shift_count(count)), 0)


@translates_elementwise("stablehlo.shift_right_arithmetic")
def arithmetic_right_shift(x: Value, count: Value) -> Value:
    safe = _unless_past_the_width(count, arithmetic.shift_count(count), _width(x) - 1)
    signed = np.dtype(f"i{x.dtype.itemsize}")
    return p.cast(shift_right(p.cast(x, signed), p.cast(safe, signed)), x.dtype)


@translates_elementwise("stablehlo.shift_right_logical")
def logical_right_shift(x: Value, count: Value) -> Value:
    safe = arithmetic.shift_count(count)
    if x.bounds[0] >= 0:
        return _unless_past_the_width(count, shift_right(x, safe), 0)
    # After one step and a mask, it has no sign to keep.
    halved = shift_right(x, 1) & dtypes.limits(x.dtype)[1]
    return _unless_past_the_width(count, p.where(p.equal(safe, 0), x, shift_right(halved, p.maximum(safe, 1) - 1)), 0)


def _shifted(x: Value, count: int) -> Value:
    return logical_right_shift(x, p.constant(count, x.dtype))


@translates_elementwise("stablehlo.popcnt")
def count_ones(x: Value) -> Value:
    """Byte by byte, from a table."""
    table = p.constant([byte.bit_count() for byte in range(256)], dtypes.INT32)
    parts = (p.cast(shift_right(x, start), dtypes.INT32) & 255 for start in range(0, _width(x), 8))
    return p.cast(functools.reduce(p.add, (p.gather(table, part) for part in parts)), x.dtype)


@translates_elementwise("stablehlo.count_leading_zeros")
def count_leading_zeros(x: Value) -> Value:
    for step in range(int(math.log2(_width(x)))):
        x |= _shifted(x, 2**step)  # which sets every bit below the highest
    return _width(x) - count_ones(x)


_ROWS: dict[str, Callable[..., Value]] = {
    "add": lambda x, y: x | y if x.dtype == BOOL else x + y,
    "multiply": lambda x, y: x & y if x.dtype == BOOL else x * y,
    "subtract": lambda x, y: x - y,
    "negate": lambda x: 0 - x if x.dtype.kind == "u" else -x,
    "abs": lambda x: f.abs_(x),
    "sign": arithmetic.sign,
    "and": lambda x, y: x & y,
    "or": lambda x, y: x | y,
    "xor": lambda x, y: x ^ y,
    "clamp": lambda low, x, high: minimum(maximum(x, low), high),
}
for _name, _function in _ROWS.items():
    translates_elementwise(f"stablehlo.{_name}")(_function)
