"""Functions of real numbers, activations and the matrix product."""

from __future__ import annotations

from collections.abc import Sequence

from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives import products, reductions
from graphferry.targets.onnx.builder import Builder
from graphferry.targets.onnx.lowerings.elementwise import lower_directly
from graphferry.targets.onnx.registry import lowers

lower_directly({
    f.sqrt: "Sqrt", f.exp: "Exp", f.log: "Log", f.erf: "Erf", f.tanh: "Tanh", f.sigmoid: "Sigmoid", f.sin: "Sin",
    f.cos: "Cos", f.ceil: "Ceil", f.round_: "Round", f.is_nan: "IsNaN", f.power: "Pow", f.abs_: "Abs",
    f.relu: "Relu", products.matmul: "MatMul", reductions.softmax: "Softmax",
})  # fmt: skip


@lowers(f.clamp)
def clamp(b: Builder, x: str, *, low: float, high: float) -> str:
    return b.op("Clip", x, b.constant(low, b.dtype), b.constant(high, b.dtype))


@lowers(reductions.mean)
def mean(b: Builder, x: str, *, axes: Sequence[int], keepdims: bool) -> str:
    return b.op("ReduceMean", x, b.constant(axes), keepdims=int(keepdims))
