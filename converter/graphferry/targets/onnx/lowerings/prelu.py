"""The ReLU with a slope for each channel."""

from __future__ import annotations

from graphferry.ir.primitives.prelu import prelu
from graphferry.targets.onnx.lowerings.elementwise import lower_directly

lower_directly({prelu: "PRelu"})
