"""The ReLU with a slope for each channel."""

from __future__ import annotations

from graphferry.ir.primitives.prelu import prelu
from graphferry.targets.openvino.builder import Builder
from graphferry.targets.openvino.operators import Output
from graphferry.targets.openvino.registry import lowers


@lowers(prelu)
def prelu_(b: Builder, x: Output, slopes: Output) -> Output:
    return b.op("PRelu", x, slopes)
