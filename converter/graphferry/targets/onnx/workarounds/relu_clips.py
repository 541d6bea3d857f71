"""onnxruntime does not load a file in which a Clip follows a Relu of float64.

Needed for: onnxruntime 1.32
Test: tests/runtime_faults/test_fusions.py::test_onnxruntime_cannot_fuse_a_relu_of_float64_into_a_clip
"""

from __future__ import annotations

import math

from graphferry.ir import Value
from graphferry.ir.dtypes import FLOAT64
from graphferry.ir.primitives import functions as f
from graphferry.targets.common.workarounds import works_around


@works_around(f.relu)
def float64_by_clamping(x: Value) -> Value | None:
    return f.clamp(x, low=0.0, high=math.inf) if x.dtype == FLOAT64 else None
