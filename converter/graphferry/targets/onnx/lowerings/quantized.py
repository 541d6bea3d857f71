"""The product of quantized matrices."""

from __future__ import annotations

from graphferry.ir.dtypes import FLOAT32, UINT8
from graphferry.ir.primitives import quantized
from graphferry.targets.onnx.builder import Builder
from graphferry.targets.onnx.registry import lowers


@lowers(quantized.integer_matmul)
def integer_matmul(b: Builder, levels: str, weights: str, zeros: str, *, lowest: int) -> str:
    """Both are unsigned: with signed weights, the sums saturate on CPUs without VNNI."""
    zero = b.constant(-lowest, UINT8)
    packed = b.op("QuantizeLinear", levels, b.constant(1, FLOAT32), zero)
    return b.cast(b.op("MatMulInteger", packed, weights, zero, zeros), FLOAT32)
