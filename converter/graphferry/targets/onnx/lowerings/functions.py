"""Functions of real numbers, activations and the matrix product."""

from __future__ import annotations

import math

from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives import products
from graphferry.targets.onnx.builder import Builder
from graphferry.targets.onnx.lowerings.elementwise import lower_directly
from graphferry.targets.onnx.registry import lowers
from graphferry.targets.onnx.workarounds.sigmoids import reciprocal

# onnxruntime merges equal nodes, and then removes this product with the tanh GELU although others still read it.
_OWN_HALF = 0.5 + 2**-24

lower_directly({
    reciprocal: "Reciprocal",
    f.sqrt: "Sqrt", f.exp: "Exp", f.log: "Log", f.erf: "Erf", f.sin: "Sin", f.cos: "Cos", f.tan: "Tan",
    f.asin: "Asin", f.acos: "Acos", f.atan: "Atan", f.sinh: "Sinh", f.cosh: "Cosh", f.tanh: "Tanh",
    f.asinh: "Asinh", f.acosh: "Acosh", f.atanh: "Atanh", f.ceil: "Ceil", f.round_: "Round", f.sign: "Sign",
    f.sigmoid: "Sigmoid", f.softplus: "Softplus", f.elu: "Elu", f.is_nan: "IsNaN", f.power: "Pow", f.abs_: "Abs",
    f.relu: "Relu", products.matmul: "MatMul",
})  # fmt: skip


@lowers(f.fmod)
def fmod(b: Builder, x: str, y: str) -> str:
    return b.op("Mod", x, y, fmod=1)


@lowers(f.clamp)
def clamp(b: Builder, x: str, *, low: float, high: float) -> str:
    return b.op("Clip", x, b.constant(low, b.dtype), b.constant(high, b.dtype))


@lowers(f.hard_swish)
def hard_swish(b: Builder, x: str) -> str:
    """onnxruntime keeps this form in its blocked layout, and not HardSwish."""
    return b.op("Mul", x, b.op("HardSigmoid", x, alpha=1 / 6, beta=0.5))


@lowers(f.leaky_relu)
def leaky_relu(b: Builder, x: str, *, alpha: float) -> str:
    return b.op("LeakyRelu", x, alpha=alpha)


@lowers(f.gelu)
def gelu(b: Builder, x: str, *, approximate: bool) -> str:
    if b.opset >= 20:
        return b.op("Gelu", x, approximate="tanh" if approximate else "none")

    def by(kind: str, operand: str, number: float) -> str:
        return b.op(kind, operand, b.constant(number, b.dtype))

    # These are the very patterns that onnxruntime fuses.
    if approximate:
        cubic = by("Mul", by("Pow", x, 3), f.GELU_CUBIC)
        step = b.op("Tanh", by("Mul", b.op("Add", x, cubic), f.GELU_SLOPE))
    else:
        step = b.op("Erf", by("Div", x, math.sqrt(2)))
    return b.op("Mul", by("Mul", x, _OWN_HALF if approximate else 0.5), by("Add", step, 1))
