"""Primitives that repeat, pad or locate elements."""

from __future__ import annotations

from graphferry.ir.primitives import rearranging
from graphferry.targets.onnx.builder import Builder
from graphferry.targets.onnx.lowerings.elementwise import lower_directly
from graphferry.targets.onnx.registry import lowers

lower_directly({rearranging.tile: "Tile", rearranging.pad: "Pad"})


@lowers(rearranging.argwhere)
def argwhere(b: Builder, mask: str) -> str:
    return b.op("Transpose", b.op("NonZero", mask), perm=[1, 0])
