"""OpenVINO fuses a constant for each channel into the reduction before it. Of three axes, it takes the wrong one.

It also moves reshapes across reductions, so the rank that we write does not rule the fault out.

Needed for: OpenVINO 2026.5
Test: tests/runtime_faults/test_fused_reductions.py::test_openvino_adds_a_bias_along_the_wrong_axis_of_a_reduction
"""

from __future__ import annotations

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import FIRST
from graphferry.ir.dtypes import FLOATS
from graphferry.ir.primitives.reductions import mean
from graphferry.ir.primitives.weights import stored
from graphferry.passes.patterns import rebuilt, replace_nodes
from graphferry.targets.openvino.workarounds.registers import unfused


def _is_stretched(x: Value, result: Value) -> bool:
    pairs = zip((x.shape or ())[::-1], (result.shape or ())[::-1], strict=False)
    return any(own == 1 and size != 1 for own, size in pairs)


def _may_be_fused_behind(node: Node) -> list[Value]:
    if node.primitive.elementwise:
        return [x for x in node.inputs if not _is_stretched(x, node.outputs[0])]
    return [node.inputs[0]] if node.primitive.moves == FIRST else []


def _has_channels(x: Value) -> bool:
    array = stored(x)
    return array is not None and 1 < array.size == max(array.shape)


def unfuse_reductions(graph: Graph) -> Graph:
    behind: dict[Value, set[Value]] = {}  # the reductions that a step on this value may be fused into
    at_risk: set[Value] = set()
    for node in graph.walk():
        if node.primitive in (p.reduce, mean) and node.outputs[0].dtype in FLOATS:
            behind[node.outputs[0]] = {node.outputs[0]}
        elif reductions := {each for x in _may_be_fused_behind(node) for each in behind.get(x, ())} - at_risk:
            behind[node.outputs[0]] = reductions
            if node.primitive.elementwise and any(map(_has_channels, node.inputs)):
                at_risk |= reductions
    return replace_nodes(graph, lambda node: node.outputs[0] in at_risk, lambda *each: unfused(rebuilt(*each)))
