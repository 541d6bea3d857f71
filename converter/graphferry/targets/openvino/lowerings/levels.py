"""Rounding to levels. Both steps are fused into the layer before them."""

from __future__ import annotations

from graphferry.ir.dtypes import FLOAT32
from graphferry.ir.primitives import quantized
from graphferry.targets.openvino.builder import Builder
from graphferry.targets.openvino.operators import Output
from graphferry.targets.openvino.registry import lowers


@lowers(quantized.nearest_level)
def nearest_level(b: Builder, x: Output, *, low: int, high: int) -> Output:
    """Not FakeQuantize, which would bring in int8 kernels that saturate."""
    return b.op("Round", b.op("Clamp", x, min=float(low), max=float(high)), mode="half_to_even")


@lowers(quantized.range_end)
def range_end(b: Builder, x: Output, *, kind: str, axes: tuple[int, ...]) -> Output:
    end = b.op(f"Reduce{kind.title()}", x, b.constant(axes), keep_dims=True)
    return b.op(f"{kind.title()}imum", end, b.constant(0, FLOAT32), auto_broadcast="numpy")
