"""Functions of real and complex numbers. Those of CHLO arrive as composites, or from older releases as custom calls."""

from __future__ import annotations

from collections.abc import Callable

from graphferry.frontends.stablehlo.registry import translates_elementwise
from graphferry.frontends.stablehlo.translating.idioms import recognised
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.composites import formulas
from graphferry.ir.primitives import functions as f
from graphferry.oplib.precision import in_steps

_ROWS: dict[str, Callable[..., Value]] = {
    "stablehlo.floor": lambda x: p.floor(x),
    "stablehlo.ceil": lambda x: f.ceil(x),
    "stablehlo.round_nearest_even": lambda x: f.round_(x),
    "stablehlo.round_nearest_afz": in_steps(formulas.round_half_away),
    "stablehlo.is_finite": formulas.is_finite,
    "stablehlo.sqrt": lambda x: f.sqrt(x),
    "stablehlo.rsqrt": in_steps(lambda x: 1 / recognised(f.sqrt(x))),
    "stablehlo.cbrt": in_steps(lambda x: f.sign(x) * f.power(f.abs_(x), 1 / 3)),
    "stablehlo.exponential": lambda x: f.exp(x),
    "stablehlo.exponential_minus_one": in_steps(formulas.expm1),
    "stablehlo.log": lambda x: f.log(x),
    "stablehlo.log_plus_one": in_steps(formulas.log1p),
    "stablehlo.logistic": lambda x: f.sigmoid(x),
    "stablehlo.sine": lambda x: f.sin(x),
    "stablehlo.cosine": lambda x: f.cos(x),
    "stablehlo.tan @mhlo.tan": lambda x: f.tan(x),
    "stablehlo.tanh": lambda x: f.tanh(x),
    "stablehlo.atan2": in_steps(formulas.atan2),
    "stablehlo.complex": lambda x, y: p.complex_(x, y),
    "stablehlo.real": lambda x: p.real(x) if x.dtype.kind == "c" else x,
    "stablehlo.imag": lambda x: p.imag(x) if x.dtype.kind == "c" else p.zero(x.dtype),
    "chlo.erf @mhlo.erf": lambda x: f.erf(x),
    "chlo.asin": lambda x: f.asin(x),
    "chlo.acos": lambda x: f.acos(x),
    "chlo.sinh": lambda x: f.sinh(x),
    "chlo.cosh": lambda x: f.cosh(x),
    "chlo.asinh": lambda x: f.asinh(x),
    "chlo.acosh": lambda x: f.acosh(x),
    "chlo.atanh": lambda x: f.atanh(x),
}
for _kinds, _function in _ROWS.items():
    translates_elementwise(*_kinds.split(), ignores=["result_accuracy"])(_function)
