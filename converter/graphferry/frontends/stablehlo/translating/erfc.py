"""The formulas that stand for erfc of float32 in a module. An exact GELU is fused only once its erfc is found."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32
from graphferry.ir.primitives import functions as f
from graphferry.passes.patterns import rewrites

# The float32 polynomials of Cephes, from the highest power down.
_ERF = (7.85386146e-5, -8.0101937e-4, 0.00518832775, -0.0268538129, 0.112835854, -0.37612626, 1.12837911)
_ERFC_NEAR = (
    2.326820e-02, -0.138703942, 0.368742466, -0.582473278, 0.621000468, -0.494451523, 3.404880e-01, -0.274112701,
    0.563825965,
)  # fmt: skip
_ERFC_FAR = (-10.477664, 12.9772, -7.49551868, 2.92101908, -1.01526523, 0.42184633, -0.282076746, 0.564189494)
_LEAST_LOGARITHM = -88.7228394
_SCALED_ERFC = (
    -29.7377338, 71.7574615, -61.3700523, 17.3069077, -0.709048152, 3.21784306, 1.94741154, 1.12936091, 0.564175904,
)  # fmt: skip


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    return functools.reduce(
        lambda total, each: total * x + each, coefficients[1:], p.constant(coefficients[0], FLOAT32)
    )


def _after_cephes(x: Value) -> Value:
    square, size = x * x, f.abs_(x)
    series = p.where(size < 2, _polynomial(1 / square, _ERFC_NEAR), _polynomial(1 / square, _ERFC_FAR))
    tail = p.where(-square < _LEAST_LOGARITHM, 0, f.exp(-square) * (1 / size) * series)
    return p.where(size < 1, 1 - x * _polynomial(square, _ERF), p.where(x < 0, 2 - tail, tail))


def _from_the_scaled_function(x: Value) -> Value:
    """As JAX 0.12 has it: exp(-x * x) in two factors, times a polynomial in 1 / (2 + |x|)."""
    size = p.minimum(f.abs_(x), 10.5)
    coarse = size + 49152 - 49152
    rest = -((size - coarse) * (size + coarse))
    scaled = 1 / (size + 2) * _polynomial(1 / (size + 2), _SCALED_ERFC)
    tail = f.exp(-(coarse * coarse)) * (scaled + scaled * (rest * _polynomial(rest, (0.166673735, 0.50005281, 1))))
    return p.where(x < 0, 2 - tail, tail)


ERFC_RULES = [rewrites(formula)(lambda x: f.erfc(x)) for formula in (_after_cephes, _from_the_scaled_function)]
