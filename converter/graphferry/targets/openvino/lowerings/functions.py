"""Functions of real numbers, activations and the matrix product."""

from __future__ import annotations

from collections.abc import Sequence

from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives import products, reductions
from graphferry.targets.openvino.builder import Builder, Output
from graphferry.targets.openvino.lowerings.elementwise import lower_directly
from graphferry.targets.openvino.registry import lowers

lower_directly({
    f.sqrt: "Sqrt", f.exp: "Exp", f.log: "Log", f.erf: "Erf", f.tanh: "Tanh", f.sigmoid: "Sigmoid", f.sin: "Sin",
    f.cos: "Cos", f.ceil: "Ceiling", f.is_nan: "IsNaN", f.power: "Power", f.abs_: "Abs", f.relu: "Relu",
})  # fmt: skip


@lowers(f.round_)
def round_(b: Builder, x: Output) -> Output:
    return b.op("Round", x, mode="half_to_even")


@lowers(f.clamp)
def clamp(b: Builder, x: Output, *, low: float, high: float) -> Output:
    return b.op("Clamp", x, min=low, max=high)


@lowers(products.matmul)
def matmul(b: Builder, x: Output, y: Output) -> Output:
    return b.op("MatMul", x, y, transpose_a=False, transpose_b=False)


@lowers(reductions.softmax)
def softmax(b: Builder, x: Output) -> Output:
    return b.op("Softmax", x, axis=-1)


@lowers(reductions.mean)
def mean(b: Builder, x: Output, *, axes: Sequence[int], keepdims: bool) -> Output:
    return b.op("ReduceMean", x, b.constant(axes), keep_dims=keepdims)
