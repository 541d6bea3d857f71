"""Exact 64-bit arithmetic on pairs of int32 words: `first` is the low word and `second` the high one."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphferry.ir import Array, Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32, FLOAT64, INT32, INT64, UINT64, DType
from graphferry.ir.primitives.elementwise import shift_left, shift_right, unary
from graphferry.passes.rewriter import Pair
from graphferry.targets.common.word_extremes import extreme_words, reduce_words

LEAST, GREATEST = dtypes.limits(INT32)

high_word = unary("high_word", lambda x: x >> 32, lambda _: INT32)  # of an int64


def of_constant(array: Array) -> Pair:
    words = np.ascontiguousarray(array[..., None]).view(INT32)
    return Pair(p.constant(words[..., 0]), p.constant(words[..., 1]))


def sign_word(low: Value) -> Value:
    return p.zeros(p.shape_of(low), INT32) if low.bounds[0] >= 0 else -p.cast(low < 0, INT32)


def fits(x: Pair, dtype: DType) -> Value:
    """Where the low word, read as an int32, is the whole value."""
    return p.equal(x.second, 0) & (x.first >= 0) if dtype == UINT64 else p.equal(x.second, sign_word(x.first))


def saturated(x: Pair, dtype: DType) -> Value:
    nearest = GREATEST if dtype == UINT64 else p.where(x.second < 0, p.constant(LEAST, INT32), GREATEST)
    return p.where(fits(x, dtype), x.first, nearest)


def _below(a: Value, b: Value) -> Value:
    """Compare words as unsigned."""
    return (a ^ LEAST) < (b ^ LEAST)


def add(a: Pair, b: Pair) -> Pair:
    low = a.first + b.first
    return Pair(low, a.second + b.second + p.cast(_below(low, a.first), INT32))


def cumsum(x: Pair, *, axis: int) -> Pair:
    """A sum of low words that is below its last term has just wrapped."""
    low = p.cumsum(x.first, axis=axis)
    return Pair(low, p.cumsum(x.second + p.cast(_below(low, x.first), INT32), axis=axis))


def subtract(a: Pair, b: Pair) -> Pair:
    return Pair(a.first - b.first, a.second - b.second - p.cast(_below(a.first, b.first), INT32))


def negate(x: Pair) -> Pair:
    return Pair(-x.first, -x.second - p.cast(p.not_equal(x.first, 0), INT32))


def less(a: Pair, b: Pair, dtype: DType) -> Value:
    high_is_less = _below(a.second, b.second) if dtype == UINT64 else a.second < b.second
    return high_is_less | (p.equal(a.second, b.second) & _below(a.first, b.first))


def equal(a: Pair, b: Pair, dtype: DType) -> Value:
    same_bits = p.equal(a.first, b.first) & p.equal(a.second, b.second)
    if dtype != FLOAT64:
        return same_bits
    magnitude, infinity = a.second & GREATEST, 0x7FF00000
    is_nan = (magnitude > infinity) | (p.equal(magnitude, infinity) & p.not_equal(a.first, 0))
    return (same_bits & ~is_nan) | p.equal(magnitude | a.first | b.second & GREATEST | b.first, 0)


def where(condition: Value, a: Pair, b: Pair) -> Pair:
    return Pair(p.where(condition, a.first, b.first), p.where(condition, a.second, b.second))


def _halves(word: Value) -> tuple[Value, Value]:
    """The upper and lower 16 bits."""
    return shift_right(word, 16) & 0xFFFF, word & 0xFFFF


def multiply(a: Pair, b: Pair) -> Pair:
    (a_upper, a_lower), (b_upper, b_lower) = _halves(a.first), _halves(b.first)
    first_cross = a_upper * b_lower + _halves(a_lower * b_lower)[0]
    second_cross = a_lower * b_upper + _halves(first_cross)[1]
    carry = a_upper * b_upper + _halves(first_cross)[0] + _halves(second_cross)[0]
    return Pair(a.first * b.first, carry + a.first * b.second + a.second * b.first)


def divide_word(remainder: Value, word: Value, divisor: Value) -> tuple[Value, Value]:
    """Quotient and remainder of remainder * 2**32 + word, with the word unsigned and remainder < divisor.

    This is long division in 16-bit digits. Float32 finds the nearest digit, so what is left fits an int32.
    """
    quotient = p.constant(0, INT32)
    for half in _halves(word):
        estimate = (p.cast(remainder, FLOAT32) * 65536.0 + p.cast(half, FLOAT32)) / p.cast(divisor, FLOAT32)
        digit = p.cast(estimate + 0.5, INT32)
        rest = remainder * 65536 + half - digit * divisor
        borrow = shift_right(rest, 31)
        quotient, remainder = quotient * 65536 + digit + borrow, rest + (divisor & borrow)
    return quotient, remainder


def divide(x: Pair, divisor: Value, dtype: DType) -> tuple[Pair, Value]:
    """Floored quotient and remainder, for a positive int32 divisor."""
    if dtype == INT64:
        high, remainder = x.second // divisor, x.second % divisor
    else:
        high, remainder = divide_word(p.constant(0, INT32), x.second, divisor)
    low, remainder = divide_word(remainder, x.first, divisor)
    return Pair(low, high), remainder


def shift_word_right(word: Value, count: Value) -> Value:
    """As unsigned."""
    return shift_right(word, count) & (shift_left(shift_right(p.constant(LEAST, INT32), count), 1) ^ -1)


def left_shifted(x: Pair, count: Value) -> Pair:
    bits = count & 31
    # In two steps, since no word can be shifted by 32.
    carried = shift_right(shift_right(x.first, 1) & GREATEST, 31 - bits)
    low = shift_left(x.first, bits)
    return where(count < 32, Pair(low, shift_left(x.second, bits) | carried), Pair(low & 0, low))


def right_shifted(x: Pair, count: Value, dtype: DType) -> Pair:
    bits = count & 31
    carried = shift_left(shift_left(x.second, 1), 31 - bits)
    high = shift_right(x.second, bits) if dtype == INT64 else shift_word_right(x.second, bits)
    signs = shift_right(high, 31) if dtype == INT64 else high & 0
    return where(count < 32, Pair(shift_word_right(x.first, bits) | carried, high), Pair(high, signs))


def joined(low: Value, high: Value) -> Pair:
    if low.shape is not None and low.shape == high.shape:
        return Pair(low, high)
    shape = p.shape_of(high if low.shape == () else low if high.shape == () else low ^ high)
    return Pair(p.broadcast_to(low, shape), p.broadcast_to(high, shape))


def rotated_right(x: Pair, *, bits: int) -> Pair:
    low, high = (x.first, x.second) if bits < 32 else (x.second, x.first)
    if not (bits := bits % 32):
        return Pair(low, high)
    count = p.constant(bits, INT32)
    return Pair(*(shift_word_right(a, count) | shift_left(b, 32 - bits) for a, b in ((low, high), (high, low))))


def as_float(x: Pair, dtype: DType) -> Value:
    upper, lower = _halves(x.first)
    high = p.cast(x.second if dtype == INT64 else p.cast(x.second, dtypes.UINT32), FLOAT32)
    return (high * 65536.0 + p.cast(upper, FLOAT32)) * 65536.0 + p.cast(lower, FLOAT32)


def _ordered(x: Pair, dtype: DType) -> Pair:
    """Flip the sign bit of each unsigned word, so that it is ordered as a signed one. Twice gives `x` again."""
    return Pair(x.first ^ LEAST, x.second ^ LEAST if dtype == UINT64 else x.second)


def reduce_extreme(x: Pair, dtype: DType, *, kind: Any, axes: Any, keepdims: bool) -> Pair:
    return _ordered(reduce_words(_ordered(x, dtype), kind=kind, axes=axes, keepdims=keepdims), dtype)


def scatter_extreme(base: Pair, indices: Value, updates: Pair, dtype: DType, *, reduce: Any) -> Pair:
    def combine(old: Value, new: Value) -> Value:
        return p.scatter(old, indices, new, reduce=reduce)

    operands = _ordered(base, dtype), _ordered(updates, dtype)
    return _ordered(extreme_words(reduce, combine, lambda high: [high, p.gather(high, indices)], *operands), dtype)
