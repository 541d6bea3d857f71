"""The bits of floats of up to 32 bits, by arithmetic that does not round: neither target can reinterpret memory."""

from __future__ import annotations

import math

import ml_dtypes
import numpy as np

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.composites.formulas import has_sign_bit
from graphferry.ir.dtypes import FLOAT32, INT32, DType
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives import ieee
from graphferry.ir.primitives.lookups import bucketize


class _Format:
    def __init__(self, dtype: DType) -> None:
        facts = ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
        self.implicit_one, self.sign_bit = 2 ** int(facts.nmant), 2 ** (8 * dtype.itemsize - 1)
        self.top = 2 ** int(facts.nexp) - 1  # the exponent field of infinity and NaN
        # For each value of that field, the exponent of the last digit. Subnormal numbers share that of the smallest.
        self.last_digits = np.maximum(np.arange(self.top + 1), 1) + int(facts.minexp) - 1 - int(facts.nmant)
        self.powers = tuple(2.0**exponent for exponent in range(int(facts.minexp), int(facts.maxexp)))


def _scaled(x: Value, exponents: np.ndarray[tuple[int], DType], field: Value) -> Value:
    """Times a power of two, in two steps, since the whole factor may not be a float32."""
    for part in (exponents // 2, exponents - exponents // 2):
        x = ieee.mul(x, p.gather(p.constant(2.0**part, FLOAT32), field))
    return x


def bits_of(x: Value) -> Value:
    """As a signed integer of the same width."""
    form, wide = _Format(x.dtype), p.cast(x, FLOAT32)
    p.enforce(~f.is_nan(wide), cause="the bits of a NaN cannot be read")
    size = f.abs_(wide)
    field, is_finite = p.cast(bucketize(size, boundaries=form.powers), INT32), size < math.inf
    digits = p.cast(_scaled(p.where(is_finite, size, 0), -form.last_digits, field), INT32)
    bits = p.where(is_finite, p.maximum(field - 1, 0) * form.implicit_one + digits, form.top * form.implicit_one)
    return p.cast(p.where(has_sign_bit(wide), bits + -form.sign_bit, bits), np.dtype(f"i{x.dtype.itemsize}"))


def from_bits(x: Value, dtype: DType) -> Value:
    """`x` is a signed integer of the same width. Every NaN becomes the same one."""
    form, bits = _Format(dtype), p.cast(x, INT32)
    field, fraction = (bits & form.sign_bit - 1) // form.implicit_one, bits & form.implicit_one - 1
    digits = p.cast(fraction + p.minimum(field, 1) * form.implicit_one, FLOAT32)
    special = p.where(fraction > 0, p.constant(math.nan, FLOAT32), math.inf)
    size = p.where(field < form.top, _scaled(digits, form.last_digits, field), special)
    return p.cast(ieee.mul(size, p.where(bits < 0, p.constant(-1, FLOAT32), 1)), dtype)
