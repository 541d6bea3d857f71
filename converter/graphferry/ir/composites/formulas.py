"""Functions that neither target has, composed so that they stay accurate for tiny and huge arguments."""

from __future__ import annotations

import math

from graphferry.ir.dtypes import COMPLEXES
from graphferry.ir.graph import Value
from graphferry.ir.primitives.elementwise import cast, complex_, equal, floor, imag, maximum, minimum, real, where
from graphferry.ir.primitives.functions import GELU_CUBIC, GELU_SLOPE, abs_, atan, erf, exp, log, power, sqrt, tanh


def conj(x: Value) -> Value:
    return complex_(real(x), -imag(x)) if x.dtype in COMPLEXES else x


def is_inf(x: Value) -> Value:
    return equal(abs_(x), math.inf)


def is_finite(x: Value) -> Value:
    return abs_(x) < math.inf


def truncate(x: Value) -> Value:
    """Round towards zero."""
    return where(x < 0, -floor(-x), floor(x))


def round_half_away(x: Value) -> Value:
    """As C's round does."""
    size = abs_(x)
    rounded = floor(size) + cast(size - floor(size) >= 0.5, x.dtype)
    return where(x < 0, -rounded, rounded)


def log1p(x: Value) -> Value:
    if x.dtype in COMPLEXES:
        a, b = real(x), imag(x)
        return where(abs_(x) < 0.5, complex_(log1p(a * (a + 2) + b * b) * 0.5, atan2(b, a + 1)), log(x + 1))
    # Near zero, atanh's series in x / (2 + x) keeps the digits that 1 + x would lose.
    ratio = x / (x + 2)
    square = ratio * ratio
    series = ratio * (2 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7))))
    return where(abs_(x) < 1 / 32, series, log(x + 1))


def expm1(x: Value) -> Value:
    half = tanh(x * 0.5)
    return where(abs_(x) < 0.5, (half + half) / (1 - half), exp(x) - 1)


def gelu(x: Value, *, approximate: bool) -> Value:
    """Spelt out, so that it has the same results where the optimisation that finds it is skipped."""
    return 0.5 * x * (1 + (tanh(GELU_SLOPE * (x + GELU_CUBIC * power(x, 3))) if approximate else erf(x * 0.5**0.5)))


def hypot(x: Value, y: Value) -> Value:
    x, y = abs_(x), abs_(y)
    larger = maximum(x, y)
    ratio = minimum(x, y) / larger
    scaled = where(equal(larger, 0), 0, larger * sqrt(ratio * ratio + 1))
    return where(equal(x, math.inf) | equal(y, math.inf), math.inf, scaled)


def has_sign_bit(x: Value) -> Value:
    """Whether it is below zero, or is minus zero."""
    return (x < 0) | (1 / x < 0)


def atan2(y: Value, x: Value) -> Value:
    height, width = abs_(y), abs_(x)
    # Both 0 / 0 and inf / inf have an answer.
    slope = where(equal(height, width), cast(height > 0, x.dtype), height / width)
    angle = where(has_sign_bit(x), math.pi - atan(slope), atan(slope))
    return where(has_sign_bit(y), -angle, angle)
