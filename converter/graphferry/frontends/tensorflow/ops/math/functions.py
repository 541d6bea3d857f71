"""Functions of real and complex numbers, and activations."""

from __future__ import annotations

from collections.abc import Callable

from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.composites import formulas
from graphferry.ir.dtypes import INTEGERS
from graphferry.ir.primitives import functions as f
from graphferry.oplib.precision import in_steps

SELU_SCALE, SELU_ALPHA = 1.0507009873554805, 1.6732632423543772


def _relu6(x: Value) -> Value:
    return p.minimum(f.relu(x), 6) if x.dtype in INTEGERS else f.clamp(x, low=0.0, high=6.0)


@translates("LeakyRelu")
def leaky_relu(x: Value, *, alpha: float) -> Value:
    return f.leaky_relu(x, alpha=alpha)


_ROWS: dict[str, Callable[..., Value]] = {
    "Floor": lambda x: p.floor(x),
    "Ceil": lambda x: f.ceil(x),
    "Round Rint": lambda x: x if x.dtype in INTEGERS else f.round_(x),
    "IsNan": lambda x: f.is_nan(x),
    "IsInf": formulas.is_inf,
    "IsFinite": formulas.is_finite,
    "Sqrt": lambda x: f.sqrt(x),
    "Rsqrt": lambda x: 1 / f.sqrt(x),
    "Exp": lambda x: f.exp(x),
    "Expm1": in_steps(formulas.expm1),
    "Log": lambda x: f.log(x),
    "Log1p": in_steps(formulas.log1p),
    "Xlogy": in_steps(lambda x, y: p.where(p.equal(x, 0), x, x * f.log(y))),
    "Xlog1py": in_steps(lambda x, y: p.where(p.equal(x, 0), x, x * formulas.log1p(y))),
    "Xdivy": lambda x, y: p.where(p.equal(x, 0), x, x / y),
    "Erf": lambda x: f.erf(x),
    "Erfc": lambda x: f.erfc(x),
    "Sin": lambda x: f.sin(x),
    "Cos": lambda x: f.cos(x),
    "Tan": lambda x: f.tan(x),
    "Asin": lambda x: f.asin(x),
    "Acos": lambda x: f.acos(x),
    "Atan": lambda x: f.atan(x),
    "Atan2": in_steps(formulas.atan2),
    "Sinh": lambda x: f.sinh(x),
    "Cosh": lambda x: f.cosh(x),
    "Tanh": lambda x: f.tanh(x),
    "Asinh": lambda x: f.asinh(x),
    "Acosh": lambda x: f.acosh(x),
    "Atanh": lambda x: f.atanh(x),
    "Sigmoid": lambda x: f.sigmoid(x),
    "Relu": lambda x: f.relu(x),
    "Relu6": _relu6,
    "Elu": lambda x: f.elu(x),
    "Selu": lambda x: p.where(x < 0, f.elu(x) * (SELU_SCALE * SELU_ALPHA), x * SELU_SCALE),
    "Softplus": lambda x: f.softplus(x),
    "Softsign": lambda x: x / (f.abs_(x) + 1),
    "Conj": formulas.conj,
}
# Their result's type follows from their input's.
_PARTS: dict[str, Callable[..., Value]] = {
    "Complex": lambda x, y: p.complex_(x, y),
    "Real": lambda x: p.real(x),
    "Imag": lambda x: p.imag(x),
    "ComplexAbs": lambda x: f.abs_(x),
    "Angle": lambda x: formulas.atan2(p.imag(x), p.real(x)),
}
for _ops, _function in (_ROWS | _PARTS).items():
    translates(*_ops.split(), ignores=["Tout"] if _ops in _PARTS else [])(_function)
