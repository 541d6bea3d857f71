"""WebGPU takes an Expand of uint8, and then has no shader for it.

Needed for: onnxruntime's WebGPU plug-in 0.5
Test: tests/runtime_faults/test_webgpu.py::test_it_fails_on_valid_input
"""

from __future__ import annotations

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT32, UINT8
from graphferry.passes.patterns import replace_nodes


def _expands_bytes(node: Node) -> bool:
    return node.primitive is p.broadcast_to and node.outputs[0].dtype == UINT8


def _in_int32(node: Node, x: Value, shape: Value) -> Value:
    return p.cast(p.broadcast_to(p.cast(x, INT32), shape), UINT8)


def expand_bytes_as_int32(graph: Graph) -> Graph:
    return replace_nodes(graph, _expands_bytes, _in_int32)
