"""Casts, arithmetic, comparisons and logic."""

from __future__ import annotations

import functools
from collections.abc import Callable

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INTEGERS, DType
from graphferry.ir.primitives import functions as f
from graphferry.translators.registry import translates


@translates("Cast")
def cast(x: Value, *, DstT: DType) -> Value:  # noqa: N803
    return p.cast(x, DstT)


def floor_div(x: Value, y: Value) -> Value:
    return x // p.nonzero_divisor(y, x) if x.dtype in INTEGERS else p.floor(x / y)


def floor_mod(x: Value, y: Value) -> Value:
    return x % p.nonzero_divisor(y, x) if x.dtype in INTEGERS else x - p.floor(x / y) * y


_ROWS: dict[str, Callable[..., Value]] = {
    "Add AddV2": lambda x, y: x + y,
    "AddN": lambda terms: functools.reduce(p.add, terms),
    "Sub": lambda x, y: x - y,
    "Mul": lambda x, y: x * y,
    "RealDiv": lambda x, y: x / y,
    "DivNoNan": lambda x, y: p.where(p.equal(y, 0), 0, x / y),
    "FloorDiv": floor_div,
    "FloorMod": floor_mod,
    "Neg": lambda x: -x,
    "Abs": lambda x: f.abs_(x),
    "Square": lambda x: x * x,
    "SquaredDifference": lambda x, y: (x - y) * (x - y),
    "Maximum": lambda x, y: p.maximum(x, y),
    "Minimum": lambda x, y: p.minimum(x, y),
    "Equal": lambda x, y: p.equal(x, y),
    "NotEqual": p.not_equal,
    "Less": lambda x, y: x < y,
    "LessEqual": lambda x, y: x <= y,
    "Greater": lambda x, y: x > y,
    "GreaterEqual": lambda x, y: x >= y,
    "LogicalAnd": lambda x, y: x & y,
    "LogicalOr": lambda x, y: x | y,
    "LogicalNot": lambda x: ~x,
    "Floor": lambda x: p.floor(x),
    "Ceil": lambda x: f.ceil(x),
    "Sqrt": lambda x: f.sqrt(x),
    "Rsqrt": lambda x: 1 / f.sqrt(x),
    "Exp": lambda x: f.exp(x),
    "Log": lambda x: f.log(x),
    "Pow": lambda x, y: f.power(x, y),
    "Erf": lambda x: f.erf(x),
    "Erfc": lambda x: 1 - f.erf(x),
    "Tanh": lambda x: f.tanh(x),
    "Sigmoid": lambda x: f.sigmoid(x),
    "Relu": lambda x: f.relu(x),
    "Relu6": lambda x: f.clamp(x, low=0.0, high=6.0),
    "Complex": lambda x, y: p.complex_(x, y),
    "Real": lambda x: p.real(x),
    "Imag": lambda x: p.imag(x),
}
for _ops, _function in _ROWS.items():
    translates(*_ops.split(), ignores=["Tout", "incompatible_shape_error"])(_function)
