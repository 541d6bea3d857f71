"""Bytes have no NaN.

Needed for: ONNX, every opset
Test: layer_tests/quantization/test_quantization.py::test_quantized_dense_layers
"""

from __future__ import annotations

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import as_written
from graphferry.ir.primitives.quantized import integer_matmul
from graphferry.targets.common.workarounds import works_around


@works_around(integer_matmul)
def keep_nan(levels: Value, weights: Value, zeros: Value, *, lowest: int) -> Value:
    total = p.reduce(levels, kind="sum", axes=[-1], keepdims=True)
    with as_written():
        return integer_matmul(levels, weights, zeros, lowest=lowest) + (total - total)
