"""Functions of real numbers, activations and the matrix product."""

from __future__ import annotations

from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives import products
from graphferry.passes.analyses.layers import follows_a_convolution
from graphferry.targets.openvino.builder import Builder
from graphferry.targets.openvino.lowerings.elementwise import lower_directly
from graphferry.targets.openvino.operators import Output
from graphferry.targets.openvino.registry import lowers
from graphferry.targets.openvino.workarounds.symbols import with_own_depth

lower_directly({
    f.sqrt: "Sqrt", f.exp: "Exp", f.log: "Log", f.erf: "Erf", f.sin: "Sin", f.cos: "Cos", f.tan: "Tan",
    f.asin: "Asin", f.acos: "Acos", f.atan: "Atan", f.sinh: "Sinh", f.cosh: "Cosh", f.tanh: "Tanh",
    f.asinh: "Asinh", f.acosh: "Acosh", f.atanh: "Atanh", f.ceil: "Ceiling", f.sign: "Sign",
    f.sigmoid: "Sigmoid", f.softplus: "SoftPlus", f.power: "Power", f.hard_swish: "HSwish",
})  # fmt: skip


@lowers(f.is_nan)
def is_nan(b: Builder, x: Output) -> Output:
    """Without AVX-512, a fused IsNaN overwrites its operand, which later steps may still read."""
    return b.op("NotEqual", x, x, auto_broadcast="numpy")


@lowers(f.abs_)
def abs_(b: Builder, x: Output) -> Output:
    """A vector's Abs is moved to the parts of a Concat, so that whatever else reads it loses its signs too."""
    rank = x.get_partial_shape().rank
    if rank.is_static and rank.get_length() != 1:
        return b.op("Abs", x)
    row = b.op("Unsqueeze", x, b.constant([0]))
    return b.op("Squeeze", b.op("Abs", row), b.constant([0]), allow_axis_skip=False)


@lowers(f.relu)
def relu(b: Builder, x: Output) -> Output:
    """Relu turns NaN into 0. Elu keeps it, and Abs makes 0 of its -0."""
    if follows_a_convolution(b.node.inputs[0]):
        return b.op("Relu", x)
    return b.op("Abs", b.op("Elu", x, alpha=0.0))


@lowers(f.round_)
def round_(b: Builder, x: Output) -> Output:
    return b.op("Round", x, mode="half_to_even")


@lowers(f.clamp)
def clamp(b: Builder, x: Output, *, low: float, high: float) -> Output:
    return b.op("Clamp", x, min=low, max=high)


@lowers(f.elu)
def elu(b: Builder, x: Output) -> Output:
    return b.op("Elu", x, alpha=1.0)


@lowers(f.leaky_relu)
def leaky_relu(b: Builder, x: Output, *, alpha: float) -> Output:
    return b.op("PRelu", x, b.constant([alpha], b.dtype))


@lowers(f.gelu)
def gelu(b: Builder, x: Output, *, approximate: bool) -> Output:
    return b.op("Gelu", x, approximation_mode="TANH" if approximate else "ERF")


@lowers(products.matmul)
def matmul(b: Builder, x: Output, y: Output) -> Output:
    return b.op("MatMul", x, with_own_depth(b, b.node, y), transpose_a=False, transpose_b=False)
