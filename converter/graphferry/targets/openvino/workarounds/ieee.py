"""OpenVINO multiplies by a reciprocal in place of dividing, and merges a product with the step that follows."""

from __future__ import annotations

import numpy as np

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import as_written
from graphferry.ir.primitives import ieee
from graphferry.targets.openvino.registry import works_around
from graphferry.targets.openvino.workarounds.rounding import correctly_rounded


@works_around(ieee.div)
def div(x: Value, y: Value) -> Value:
    with as_written():
        return correctly_rounded(x / y)


@works_around(ieee.mul)
def mul(x: Value, y: Value) -> Value:
    """The maximum stands between the product and that step."""
    with as_written():
        return p.maximum(x * y, float(np.finfo(np.float32).min))
