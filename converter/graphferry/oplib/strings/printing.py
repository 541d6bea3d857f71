"""Numbers in decimal."""

from __future__ import annotations

import numpy as np

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.composites import formulas
from graphferry.ir.dtypes import INT32, UINT64
from graphferry.ir.primitives.elementwise import shift_left, shift_right
from graphferry.ir.primitives.functions import abs_, is_nan
from graphferry.oplib.hashes.words import widened
from graphferry.oplib.strings import vectors as v
from graphferry.oplib.strings.spans import Spans, join_columns, repeated

MOST_DECIMALS = 9  # of a float
_TRIPLES = np.frombuffer(b"".join(b"%03d" % number for number in range(1000)), np.uint8).reshape(1000, 3)
_DIGITS = [-64, *(len(str(number)) for number in range(1, 1000))]  # of a triple that leads; zeros never do


def _triples(magnitudes: Value, count: int) -> Value:
    """[n, count]: the digits of each uint64 in base 1,000, the greatest first."""
    limbs = []
    for _ in range((count - 1) // 3):
        limbs.append(v.int32(magnitudes % 10**9))
        magnitudes = magnitudes // 10**9
    nines = p.unsqueeze(p.stack([v.int32(magnitudes), *reversed(limbs)], 1), axes=[2])
    triples = p.reshape(nines // v.int32([10**6, 1000, 1]) % 1000, [-1, 3 * len(limbs) + 3])
    return p.slice_(triples, [-count], [p.END], axes=[1])


def decimal(numbers: Value) -> Spans:
    """A vector of integers of any type."""
    count = -(-len(str(max(map(abs, numbers.bounds)))) // 3)
    magnitudes, signs = p.cast(numbers, UINT64), v.int32(0)
    if numbers.bounds[0] < 0:
        # The least integer has no positive twin of its own type.
        magnitudes, signs = p.where(numbers < 0, -magnitudes, magnitudes), v.int32(numbers < 0)
    triples, width = _triples(magnitudes, count), 3 * count + 1
    needed = v.look_up(_DIGITS, triples) + v.int32(range(3 * count - 3, -1, -3))
    lengths = p.maximum(p.reduce(needed, kind="max", axes=[1]), 1) + signs
    digits = p.reshape(p.gather(p.constant(_TRIPLES, INT32), triples), [-1, 3 * count])
    rows = p.concat(p.zeros([p.dim(digits, 0), 1], INT32), digits, axis=1)
    if numbers.bounds[0] < 0:
        sign_at = p.unsqueeze(p.where(numbers < 0, width - lengths, 0), axes=[1])
        rows = p.where(p.equal(v.int32(range(width)), sign_at), ord("-"), rows)
    return Spans(v.indices_of(numbers) * width + width - lengths, lengths, p.flatten(rows))


def _binary_fraction(fraction: Value) -> tuple[Value, Value]:
    """For a float32 in [0, 1): an integer, and the power of two to divide it by. What is too small to print is 0."""
    bits = v.int32(24)
    for step in (32, 16, 8, 4, 2, 1):
        is_small = fraction < 2.0**-step
        fraction, bits = p.where(is_small, fraction * 2.0**step, fraction), bits + v.int32(is_small) * step
    return p.where(bits < 64, v.int32(fraction * 2.0**24), 0), p.minimum(bits, 63)


def fixed_point(x: Value, decimals: int) -> Spans:
    """A vector of float32 as printf's %f has it: the exact value, rounded to even."""
    is_finite = formulas.is_finite(x)
    size = p.where(is_finite, abs_(x), 0.0)
    p.enforce(size < 2.0**62, cause="a float of 2**62 or more is printed")
    # Each of these parts is exact, as it keeps some of the float's 24 bits.
    upper = p.floor(size * 2.0**-31)
    lower = p.floor(size - upper * 2.0**31)
    whole = widened(v.int32(upper)) * 2**31 + widened(v.int32(lower))
    numerator, bits = _binary_fraction(size - p.floor(size))
    scaled, shift = widened(numerator) * 10**decimals, p.cast(bits, UINT64)
    is_odd = widened(v.int32(shift_right(scaled, shift) if decimals else whole) & 1)
    rounded = v.int32(shift_right(scaled + shift_left(widened(v.int32(1)), shift - 1) - 1 + is_odd, shift))
    carry = v.int32(rounded >= 10**decimals)
    number = [decimal(whole + widened(carry))]
    if decimals:
        digits = decimal(rounded + (1 - carry) * 10**decimals)  # with a leading 1, which keeps the zeros
        number += [repeated(b".", x), digits.cut(digits.begins + 1, digits.ends)]
    is_negative = (x < 0) | (1 / x < 0)
    words = Spans.literals(b"", b"-", b"inf", b"-inf", b"nan")
    start = words.take(p.where(is_nan(x), 4, v.int32(is_negative) + 2 * v.int32(~is_finite)))
    return join_columns([start, *(Spans(s.begins, s.lengths * v.int32(is_finite), s.data) for s in number)])
