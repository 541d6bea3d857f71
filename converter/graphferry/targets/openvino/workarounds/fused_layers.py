"""OpenVINO makes one kernel of small dense layers in a row, and of attention with fixed sizes. It may crash at loading
if one element-wise step then reads both that kernel and another.

Needed for: OpenVINO 2026.5
Test: tests/runtime_faults/test_combinations.py::test_a_step_that_reads_two_dense_layers_and_another_step_crashes
"""

from __future__ import annotations

from typing import Any

from graphferry.ir import Graph, Node, Value, shapes
from graphferry.ir.builder import FIRST
from graphferry.ir.primitives.products import matmul
from graphferry.ir.primitives.reductions import softmax
from graphferry.ir.primitives.weights import stored
from graphferry.passes.patterns import rebuilt, replace_nodes
from graphferry.targets.openvino.workarounds.registers import unfused

# OpenVINO's limits for that kernel, found by experiment.
_MOST_ROWS, _MOST_UNITS = 8, 256


def _is_small_layer(node: Node) -> bool:
    if node.primitive is not matmul or (weights := stored(node.inputs[1])) is None:
        return False
    sizes = shapes.static(node.outputs[0].shape)
    return sizes is not None and len(sizes) == 2 and sizes[0] <= _MOST_ROWS and max(weights.shape) <= _MOST_UNITS


def _ends_attention(node: Node) -> bool:
    if node.primitive is not matmul or shapes.static(node.outputs[0].shape) is None:
        return False
    step = node.inputs[0].node
    while step is not None and (step.primitive.elementwise or step.primitive.moves == FIRST):
        step = next((x.node for x in step.inputs if x.const is None), None)
    return step is not None and step.primitive is softmax


def _operands_at_risk(graph: Graph) -> dict[Node, set[Value]]:
    layers: dict[Value, int] = {}  # how many may be in the kernel that gives a value
    sources: dict[Value, Value] = {}  # the one value that steps have made another from; the fault needs two
    at_risk = {}
    for node in graph.walk():
        op, operands = node.primitive, [x for x in node.inputs if stored(x) is None]
        most = max((layers.get(x, 0) for x in operands), default=0)
        if _ends_attention(node):
            layers[node.outputs[0]] = 2
        elif _is_small_layer(node):
            layers[node.outputs[0]] = most + 1
        elif most and (op.elementwise or op is softmax or op.moves == FIRST):
            layers[node.outputs[0]] = most
        if op.elementwise:
            origins = {sources.get(x, x) for x in operands}
            if len(origins) == 1:
                sources[node.outputs[0]] = origins.pop()
            elif most >= 2:
                at_risk[node] = {x for x in operands if layers.get(x, 0) >= 2}
                layers[node.outputs[0]] = 0
    return at_risk


def end_fused_layers(graph: Graph) -> Graph:
    at_risk = _operands_at_risk(graph)

    def apart(node: Node, *inputs: Value) -> Any:
        pairs = zip(node.inputs, inputs, strict=True)
        return rebuilt(node, *(unfused(new) if old in at_risk[node] else new for old, new in pairs))

    return replace_nodes(graph, at_risk.__contains__, apart)
