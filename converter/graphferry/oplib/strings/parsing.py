"""Decimal strings to numbers. float32 is rounded correctly, in integer arithmetic, which every target has."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise

import numpy as np

from graphferry.ir import Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32, FLOAT64, INT32, UINT64, DType
from graphferry.ir.primitives.elementwise import shift_left, shift_right
from graphferry.oplib.hashes.words import widened
from graphferry.oplib.strings import vectors as v
from graphferry.oplib.strings.spans import Spans, stripped

_DIGITS, _ZERO, _BILLION = b"0123456789", ord("0"), 10**9
_KEPT = 19  # digits of a float; they fit in a uint64
_TENS = range(-66, 22)  # past these powers, 19 digits give 0 or infinity in float32


class _Scanner:
    def __init__(self, text: Spans) -> None:
        splits, self.data = stripped(text).terminated()
        self.end = v.but_first(splits) - 1
        self.start, self.is_negative = self.after_sign(v.but_last(splits))

    def byte(self, at: Value) -> Value:
        return p.gather(self.data, p.minimum(at, self.end if at.rank == 1 else p.unsqueeze(self.end, axes=[1])))

    def after_sign(self, at: Value) -> tuple[Value, Value]:
        return at + v.int32(v.is_among(self.byte(at), b"+-")), p.equal(self.byte(at), ord("-"))

    def skip(self, at: Value, members: bytes) -> Value:
        return v.next_true(~v.is_among(self.data, members), at)

    def is_word(self, word: bytes) -> Value:
        letters = self.byte(p.unsqueeze(self.start, axes=[1]) + v.int32(range(len(word)))) | 0x20
        same = p.reduce(p.equal(letters, v.int32(list(word))), kind="all", axes=[1])
        return same & p.equal(self.end - self.start, len(word))

    def limbs(self, positions: Value, is_digit: Value) -> list[Value]:
        """Rows of digits as numbers in base 10**9, the greatest first."""
        digits = p.where(is_digit, self.byte(p.maximum(positions, 0)) - _ZERO, 0) & 15
        width = positions.dims[1]
        assert isinstance(width, int)
        sums = p.cumsum(digits * v.int32([10 ** (place % 9) for place in reversed(range(width))]), axis=1)
        totals = [p.gather(sums, last, axis=1) for last in range((width - 1) % 9, width, 9)]
        return [totals[0], *(total - earlier for earlier, total in pairwise(totals))]

    def last_digits(self, start: Value, stop: Value, width: int) -> list[Value]:
        positions = p.unsqueeze(stop, axes=[1]) + v.int32(range(-width, 0))
        return self.limbs(positions, positions >= p.unsqueeze(start, axes=[1]))


def _whole(limbs: Sequence[Value]) -> Value:
    total = widened(limbs[0])
    for limb in limbs[1:]:
        total = total * _BILLION + widened(limb)
    return total


def parse_integers(text: Spans, dtype: DType) -> Value:
    scan, (least, greatest) = _Scanner(text), dtypes.limits(dtype)
    width = len(str(greatest))
    limbs = scan.last_digits(scan.start, scan.end, width)
    # The least integer's magnitude is one more than the greatest, in the last limb.
    fits = limbs[-1] <= v.int32(scan.is_negative) + greatest % _BILLION
    for power, limb in enumerate(reversed(limbs[:-1]), 1):
        limit = greatest // _BILLION**power % _BILLION
        fits = (limb < limit) | (p.equal(limb, limit) & fits)
    ok = (scan.start < scan.end) & p.equal(scan.skip(scan.start, _DIGITS), scan.end)
    ok = ok & (scan.end - scan.skip(scan.start, b"0") <= width) & fits
    p.check(ok if least else ok & ~scan.is_negative, f"a string is no {dtype.name}")
    magnitudes = p.cast(_whole(limbs) if dtype.itemsize == 8 else limbs[0] * _BILLION + limbs[1], dtype)
    return p.where(scan.is_negative, -magnitudes, magnitudes) if least else magnitudes


def _power(base: int, exponents: Value, bits: int, dtype: DType) -> Value:
    """By squaring, since a table of floats would be rounded by --fp16."""
    result = p.constant(1, dtype)
    for bit in range(bits):
        result = result * p.where((exponents & 2**bit) > 0, p.constant(float(base ** (2**bit)), dtype), 1.0)
    return result


def _scaled(x: Value, base: int, exponents: Value, bits: int) -> Value:
    """In two steps, so that no power overflows. The second is 1 where the first is enough."""
    size = p.maximum(exponents, -exponents)
    first = p.minimum(size, 2**bits - 1)
    for step in (first, p.minimum(size - first, 2**bits - 1)):
        x = p.where(exponents < 0, x / _power(base, step, bits, x.dtype), x * _power(base, step, bits, x.dtype))
    return x


def _as_float32(limbs: Sequence[Value], tens: Value, is_cut: Value, is_number: Value) -> Value:
    """The digits times the top 64 bits of their power of ten are less than five units short of the value."""
    twos = [int(Fraction(10) ** q * 2**256).bit_length() - 256 for q in _TENS]
    tops = (Fraction(10) ** q * Fraction(2) ** (64 - e) for q, e in zip(_TENS, twos, strict=True))
    powers = np.array(list(map(int, tops)), UINT64)
    row = p.minimum(p.maximum(tens, _TENS[0]), _TENS[-1]) - _TENS[0]
    low, high = (widened(p.gather(p.constant(half), row)) for half in powers.view(INT32).reshape(-1, 2).T.copy())
    digits = _whole(limbs)
    lower, upper = widened(v.int32(digits)), widened(v.int32(shift_right(digits, 32)))
    product = upper * high + shift_right(upper * low, 32) + shift_right(lower * high, 32)
    below, above = (v.int32(shift_right(each, 34)) for each in (product - 1, product + 5))
    # `above` has 25 to 30 bits, of which float32 keeps 24, or fewer near zero.
    exponents = v.look_up(twos, row) + 34
    spare = v.look_up(map(int.bit_length, range(64)), shift_right(above, 24) & 63)
    dropped = p.minimum(p.maximum(p.maximum(spare, 1), -149 - exponents), 31)
    down, up = (shift_right(each + shift_left(v.int32(1), dropped - 1), dropped) for each in (below, above))
    is_clear = p.equal(down, up) | p.equal(limbs[0], 0) | ~is_number
    # With 15 digits, a number between 10 and 10**15 that comes this close to the midpoint of two floats lies on it.
    is_tie = ~is_cut & p.equal(limbs[2] % 10**4, 0) & (tens >= -17) & (tens <= -4)
    cause = "a string is within 1e-17 of the midpoint of two float32; send it with 9 digits, or as a number"
    p.enforce(is_clear | is_tie, cause=cause)
    return _scaled(p.cast(p.where(is_clear, up, up & -2), FLOAT32), 2, exponents + dropped, 7)


def _as_float64(limbs: Sequence[Value], tens: Value) -> Value:
    """Within a few units of the last place."""
    first, second, third = (p.cast(limb, FLOAT64) for limb in limbs)
    return _scaled(first + (second + third / 1e9) / 1e9, 10, tens + 18, 8)


def parse_floats(text: Spans, dtype: DType) -> Value:
    scan = _Scanner(text)
    point = scan.skip(scan.start, _DIGITS)
    has_point = v.int32(p.equal(scan.byte(point), ord(".")))
    stop = scan.skip(point + has_point, _DIGITS)
    has_exponent = v.is_among(scan.byte(stop), b"eE")
    exponent_start, is_small = scan.after_sign(stop + v.int32(has_exponent))
    ends_well = (exponent_start < scan.end) & p.equal(scan.skip(exponent_start, _DIGITS), scan.end)
    is_number = (stop - scan.start > has_point) & ((has_exponent & ends_well) | p.equal(stop, scan.end))
    is_nan, is_infinite = scan.is_word(b"nan"), scan.is_word(b"inf") | scan.is_word(b"infinity")
    # TensorFlow also reads hexadecimal floats and nan(...), so those fail even where checks are off.
    p.enforce(is_number | is_nan | is_infinite, cause="a string is no decimal number")

    exponent = scan.last_digits(exponent_start, scan.end, 9)[0]
    exponent = p.where(scan.end - scan.skip(exponent_start, b"0") > 9, _BILLION, exponent)
    first = p.minimum(scan.skip(scan.start, b"0."), stop)
    tens = p.where(is_small, -exponent, exponent) + point - first + v.int32(first > point) - _KEPT
    positions = p.unsqueeze(first, axes=[1]) + v.int32(range(_KEPT))
    positions += v.int32(positions >= p.unsqueeze(p.where(first < point, point, stop), axes=[1]))
    limbs = scan.limbs(positions, positions < p.unsqueeze(stop, axes=[1]))
    is_cut = scan.skip(p.minimum(p.gather(positions, _KEPT - 1, axis=1), stop), b"0.") < stop
    magnitudes = _as_float32(limbs, tens, is_cut, is_number) if dtype == FLOAT32 else _as_float64(limbs, tens)
    magnitudes = p.where(is_nan, np.nan, p.where(is_infinite, np.inf, p.where(limbs[0] > 0, magnitudes, 0.0)))
    return magnitudes * p.where(scan.is_negative, p.constant(-1, dtype), 1.0)
