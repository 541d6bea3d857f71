"""Operators whose results a GPU's many threads put in the wrong order.

Needed for: onnxruntime 1.32 on CUDA, and its WebGPU plug-in 0.5
Test: tests/runtime_faults/test_cuda.py
"""

from __future__ import annotations

import onnx


def depends_on_order(node: onnx.NodeProto, types: dict[str, int]) -> bool:
    if node.op_type in ("ScatterElements", "ScatterND"):
        # Writes to one place land in any order, and an extreme loses NaN. CUDA's ScatterND adds no integers.
        adds = any(attribute.s == b"add" for attribute in node.attribute)
        return not adds or types.get(node.input[0]) != onnx.TensorProto.FLOAT
    # The first pads each row with the lowest number, and may then pick the padding. The second ranks NaN highest.
    return node.op_type in ("TopK", "NonMaxSuppression")
