"""Non-maximum suppression."""

from __future__ import annotations

from graphferry.ir.primitives.detection import nms
from graphferry.targets.onnx.builder import Builder
from graphferry.targets.onnx.registry import lowers


@lowers(nms)
def non_max_suppression(b: Builder, *inputs: str) -> str:
    return b.op("NonMaxSuppression", *inputs)
