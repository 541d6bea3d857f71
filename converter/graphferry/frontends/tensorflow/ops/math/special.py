"""Special functions. Their polynomials are fitted at conversion, to as many digits as the type has."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.composites.formulas import is_inf
from graphferry.ir.dtypes import FLOAT64
from graphferry.ir.primitives import functions as f
from graphferry.oplib.precision import in_steps

_BERNOULLI = [1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6]  # those of even index


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """The constant term comes first."""
    highest = p.constant(coefficients[-1], x.dtype)
    return functools.reduce(lambda total, coefficient: total * x + coefficient, coefficients[-2::-1], highest)


def _fitted(function: Callable[[float], float], low: float, high: float, x: Value) -> Value:
    """A smooth function, for an `x` between `low` and `high`."""
    fit = np.polynomial.Chebyshev.interpolate(np.vectorize(function), 36, [low, high]).trim(
        1e-14 if x.dtype == FLOAT64 else 1e-8
    )
    return _polynomial((x - (low + high) / 2) * (2 / (high - low)), list(np.polynomial.chebyshev.cheb2poly(fit.coef)))


def _shifted(x: Value) -> tuple[Value, list[Value], list[float]]:
    """For the asymptotic series: `x` or its reflection, raised if it is small; the numbers passed on the way,
    or 1 in their place; and the Bernoulli numbers that the type needs."""
    steps, terms = (8, 7) if x.dtype == FLOAT64 else (4, 3)
    z = p.where(x < 0, 1 - x, x)
    passed = [p.where(z < steps, z + step, 1) for step in range(steps)]
    return p.where(z < steps, z + steps, z), passed, _BERNOULLI[:terms]


def _lgamma(x: Value) -> Value:
    z, passed, numbers = _shifted(x)
    series = _polynomial(1 / (z * z), [b / (2 * n * (2 * n - 1)) for n, b in enumerate(numbers, 1)]) / z
    direct = (z - 0.5) * (f.log(z) - 1) + (math.log(math.tau) - 1) / 2 + series
    direct -= f.log(functools.reduce(p.mul, passed))
    reflected = math.log(math.pi) - f.log(f.sin(f.abs_(x - f.round_(x)) * math.pi)) - direct
    return p.where(is_inf(x), math.inf, p.where(x < 0, reflected, direct))


def _digamma(x: Value) -> Value:
    z, passed, numbers = _shifted(x)
    square, rest = 1 / (z * z), x - f.round_(x)
    direct = f.log(z) - 0.5 / z - square * _polynomial(square, [b / (2 * n) for n, b in enumerate(numbers, 1)])
    direct -= p.where(p.where(x < 0, 1 - x, x) < len(passed), functools.reduce(p.add, (1 / y for y in passed)), 0)
    reflected = direct - math.pi * f.cos(rest * math.pi) / f.sin(rest * math.pi)
    return p.where(x < 0, p.where(p.equal(rest, 0), math.nan, reflected), p.where(p.equal(x, 0), -math.inf, direct))


def _quantile(probability: float) -> float:
    from statistics import NormalDist  # slow to import, and every conversion loads this module

    return NormalDist().inv_cdf(probability)


def _central_quantile(square: float) -> float:
    return _quantile(0.5 + math.sqrt(square)) / (0.5 + math.sqrt(square) - 0.5)


def _tail_quantile(logarithm: float) -> float:
    return -_quantile(math.exp(-math.exp(2 * logarithm) / 2)) / math.exp(logarithm)


def _ndtri(x: Value) -> Value:
    """In the tails the quantile is nearly sqrt(-2 log p), and their ratio is smooth in the logarithm of that."""
    offset, tail = x - 0.5, p.minimum(x, 1 - x)
    guess, farthest = f.sqrt(f.log(tail) * -2), 37.7 if x.dtype == FLOAT64 else 14.4
    far = p.where(p.equal(tail, 0), math.inf, guess * _fitted(_tail_quantile, 0.5, math.log(farthest), f.log(guess)))
    near = offset * _fitted(_central_quantile, 0, 1 / 16, offset * offset)
    return p.where(tail > 0.25, near, p.where(x < 0.5, -far, far))


def _scaled_bessel(order: int, x: float) -> float:
    """I(x) / exp(x) as an integral over half a turn, for which the midpoint rule is exact to the last digit."""
    angles = (np.arange(2048) + 0.5) * (math.pi / 2048)
    # In this form the terms of order 1 do not cancel when x is small.
    return float(np.mean(np.exp(-2 * x * np.sin(angles / 2) ** 2) * (x * np.sin(angles) ** 2) ** order))


def _bessel(order: int, x: Value) -> Value:
    size = f.abs_(x)
    near = _fitted(lambda y: _scaled_bessel(order, y) / y**order, 0, 8, size)
    far = _fitted(lambda y: _scaled_bessel(order, 1 / y) / math.sqrt(y), 0, 1 / 8, 1 / size) / f.sqrt(size)
    return p.where(size <= 8, near * x, far * f.sign(x)) if order else p.where(size <= 8, near, far)


_ROWS: dict[str, Callable[[Value], Value]] = {
    "Lgamma": _lgamma,
    "Digamma": _digamma,
    "Ndtri": _ndtri,
    "Erfinv": lambda x: _ndtri(x * 0.5 + 0.5) * math.sqrt(0.5),  # with TensorFlow's loss of digits near 1
    "BesselI0": lambda x: f.exp(f.abs_(x)) * _bessel(0, x),
    "BesselI1": lambda x: f.exp(f.abs_(x)) * _bessel(1, x),
    "BesselI0e": functools.partial(_bessel, 0),
    "BesselI1e": functools.partial(_bessel, 1),
}
for _op, _formula in _ROWS.items():
    translates(_op)(in_steps(_formula))
