"""Rewrites that both targets need, for what neither runtime computes as TensorFlow does."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import as_written
from graphferry.ir.dtypes import FLOAT16, FLOAT32, FLOAT64
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives import reductions
from graphferry.passes.matching import operands
from graphferry.targets.common.images import has_pixels
from graphferry.targets.common.workarounds import works_around


def polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """The constant term comes first."""
    total = p.constant(coefficients[-1], x.dtype)
    for coefficient in reversed(coefficients[:-1]):
        total = total * x + coefficient
    return total


@cache
def _erfc_exponent(degree: int, reach: float) -> list[float]:
    """With t = 2 / (2 + z), erfc(z) is t * exp(P(2t - 1) - z**2) for a smooth P, fitted here up to `reach`."""

    def exponent(u: float) -> float:
        z = 4 / (u + 1) - 2
        return math.log(math.erfc(z) * (2 + z) / 2) + z * z

    fit = np.polynomial.Chebyshev.interpolate(np.vectorize(exponent), degree, [4 / (2 + reach) - 1, 1])
    return [float(coefficient) for coefficient in fit.convert(kind=np.polynomial.Polynomial).coef]


def erfc(x: Value, *, double: bool) -> Value:
    """1 - erf(x) would lose the tail, where erfc is wanted."""
    z = f.abs_(p.cast(x, FLOAT64 if double else FLOAT32))
    t = 2 / (z + 2)
    coefficients = _erfc_exponent(20, 26.0) if double else _erfc_exponent(9, 10.0)
    tail = t * f.exp(polynomial(t * 2 - 1, coefficients) - z * z)
    return p.cast(p.where(x < 0, 2 - tail, tail), x.dtype)


@works_around(reductions.mean)
def mean_or_nan(x: Value, *, axes: Sequence[int], keepdims: bool) -> Value | None:
    """Both runtimes take the mean of nothing to be 0."""
    lengths = p.vector([p.dim(x, axis) for axis in axes])
    filled = p.all_(lengths > 0)
    if (filled.const is not None and filled.const) or (min(axes) > 1 and has_pixels(x)):
        return None
    with as_written():
        mean = reductions.mean(x, axes=axes, keepdims=keepdims)
    return mean + p.where(filled, p.constant(0, x.dtype), math.nan)


@works_around(f.log)
def log_of_sigmoid(x: Value) -> Value | None:
    """A runtime's sigmoid reaches 0 long before TensorFlow's does."""
    if not (logits := operands(x, f.sigmoid)) or x.dtype == FLOAT16:
        return None
    with as_written():
        plain = f.log(x)
    return p.where(logits[0] < -1, -f.softplus(-logits[0]), plain)


def log_softmax_with_nan(x: Value) -> Value:
    """For a LogSoftmax that leaves a NaN where it was, and makes minus infinity of the rest of its row."""
    with as_written():
        result = reductions.log_softmax(x)
    total = p.reduce(result, kind="sum", axes=[-1], keepdims=True)
    return result + p.where(f.is_nan(total), total, 0)
