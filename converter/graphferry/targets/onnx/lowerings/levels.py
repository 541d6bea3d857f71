"""Rounding to levels, in floats. See `integer_kernels` for the quicker form."""

from __future__ import annotations

from graphferry.ir.dtypes import FLOAT32
from graphferry.ir.primitives import quantized
from graphferry.targets.onnx.builder import Builder
from graphferry.targets.onnx.lowerings.reductions import reduce
from graphferry.targets.onnx.registry import lowers


@lowers(quantized.nearest_level)
def nearest_level(b: Builder, x: str, *, low: int, high: int) -> str:
    """onnxruntime fuses the Clip into a convolution."""
    return b.op("Round", b.op("Clip", x, b.constant(low, FLOAT32), b.constant(high, FLOAT32)))


@lowers(quantized.range_end)
def range_end(b: Builder, x: str, *, kind: str, axes: tuple[int, ...]) -> str:
    return b.op(kind.title(), reduce(b, x, kind=kind, axes=axes, keepdims=True), b.constant(0, FLOAT32))
