"""OpenVINO's int8 kernels saturate their sums on CPUs without VNNI, and a file cannot know where it will run.

Needed for: OpenVINO 2026.5
Test: tests/runtime_faults/test_quantized.py::test_openvino_saturates_int8_sums_without_vnni
"""

from __future__ import annotations

from graphferry.ir import Graph, Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives.products import matmul
from graphferry.ir.primitives.quantized import integer_matmul
from graphferry.passes.patterns import replace_primitives


def _in_floats(levels: Value, weights: Value, zeros: Value, *, lowest: int) -> Value:
    return matmul(levels, p.cast(weights, levels.dtype) - p.cast(zeros, levels.dtype))


def multiply_levels_as_floats(graph: Graph) -> Graph:
    return replace_primitives(graph, {integer_matmul: _in_floats})
