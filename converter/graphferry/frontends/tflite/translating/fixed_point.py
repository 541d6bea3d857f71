"""LiteRT's integer arithmetic, bit for bit. In a recurrent op, one level of error would come round again."""

from __future__ import annotations

import math
from functools import cache

import numpy as np

from graphferry.ir import Array, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT32
from graphferry.ir.primitives.elementwise import shift_right

ONE = 2**15 - 1  # of a number with 15 bits behind its point


def clamped(x: Value, low: int, high: int) -> Value:
    return p.minimum(p.maximum(x, low), high)


def in_16_bits(x: Value) -> Value:
    return clamped(x, -ONE - 1, ONE)


def _floored(x: Value, bits: int) -> Value:
    return shift_right(x, p.constant(bits, INT32))


def shifted(x: Value, bits: int) -> Value:
    """int32 `x` over 2**bits, with a half rounded away from zero."""
    return _floored(x + (1 << bits - 1) - p.cast(x < 0, INT32), bits) if bits else x


def rescaled(x: Value, factor: float) -> Value:
    """int32 `x` times `factor`, rounded twice as in LiteRT. A result past 2**28 is only sure to stay past it."""
    fraction, exponent = math.frexp(factor)
    multiplier = min(math.floor(fraction * 2**31 + 0.5), 2**31 - 1)
    if exponent < -30:
        return x * 0
    raised = min(max(exponent, 0), 29)
    x = clamped(x, -(2**30 >> raised), (2**30 >> raised) - 1) * (1 << raised)
    # (x * multiplier + 2**30) >> 31, in parts that fit 32 bits.
    x_high, (high, low) = _floored(x, 15), divmod(multiplier, 2**16)
    x_low = x - x_high * 2**15
    middle = _floored(x_high * low + _floored(x_low * low, 15), 1) + x_low * high + 2**14
    return shifted(x_high * high + _floored(middle, 15), max(-exponent, 0))


# The rest computes tables at conversion. Its arrays hold 16-bit numbers, as int64.


def _fixed(number: float, whole_bits: int = 0) -> int:
    return round(math.ldexp(number, 15 - whole_bits))


def _product(a: Array, b: Array | int) -> Array:
    return np.asarray(np.right_shift(a * b + 2**14, 15))


def _halved(x: Array, times: int) -> Array:
    return np.asarray((x + (1 << times - 1) - (x < 0)) >> times)


def _saturated(x: Array) -> Array:
    return np.clip(x, -ONE - 1, ONE)


def _decay(distance: Array, whole_bits: int) -> Array:
    """exp(-distance): four terms of its series within a quarter, and a factor for each bit of the whole quarters."""
    quarters, rest = np.divmod(distance - 1, 1 << 13 - whole_bits)
    x = _fixed(1 / 8) - (rest + 1 << whole_bits)
    square = _product(x, x)
    higher = _product(_halved(_product(square, square), 2) + _product(square, x), _fixed(1 / 3))
    centre = _fixed(math.exp(-1 / 8))
    result = _saturated(centre + _product(x + _halved(higher + square, 1), centre))
    for bit in range(whole_bits + 2):
        result = np.where(quarters >> bit & 1, _product(result, _fixed(math.exp(-(2.0**bit) / 4))), result)
    return np.where(distance == 0, ONE, result)


def _two_over_one_plus(x: Array) -> Array:
    """By three of Newton's steps. The result has two whole bits."""
    half = (x + ONE + 1) >> 1
    guess = _fixed(48 / 17, 2) + _product(half, _fixed(-32 / 17, 2))
    for _ in range(3):
        guess = guess + _saturated(4 * _product(guess, _fixed(1, 2) - _product(half, guess)))
    return np.asarray(guess)


@cache
def _table(function: str, whole_bits: int) -> Array:
    x = np.arange(-ONE - 1, ONE + 1)
    if function == "tanh":
        size = _saturated(4 * (_two_over_one_plus(_decay(np.abs(x), whole_bits + 1)) - _fixed(1, 2)))
        return np.asarray(np.sign(x) * size, INT32)
    size = _saturated(2 * _two_over_one_plus(_decay(np.abs(x), whole_bits)))
    return np.select([x > 0, x < 0], [size, ONE - size], _fixed(1 / 2)).astype(INT32)


def looked_up(function: str, x: Value, whole_bits: int) -> Value:
    """The "tanh" or "sigmoid" of `x`, once that is held to 16 bits, with `whole_bits` of them before the point."""
    return p.gather(p.constant(_table(function, whole_bits), INT32), p.as_size(in_16_bits(x) + (ONE + 1)))
