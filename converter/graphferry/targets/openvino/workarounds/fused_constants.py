"""OpenVINO fuses a constant vector into the op before it, and may then apply it along another axis.

A reduction of three axes takes the wrong one for its channels, and OpenVINO moves reshapes across reductions, so no
rank is safe. A dense layer of four or more axes with an open size takes a vector along axis 1 for its bias. A product
of five or more does not load with one along its columns.

Needed for: OpenVINO 2026.5
Test: tests/runtime_faults/test_fused_constants.py::test_openvino_adds_a_bias_along_the_wrong_axis_of_a_reduction
"""

from __future__ import annotations

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import FIRST
from graphferry.ir.dtypes import FLOATS
from graphferry.ir.primitives.products import matmul
from graphferry.ir.primitives.reductions import mean
from graphferry.ir.primitives.weights import stored
from graphferry.passes.patterns import rebuilt, replace_nodes
from graphferry.targets.openvino.workarounds.registers import unfused

# The results that a step may be fused into, each with the one axis along which that is right. Axes count from the end.
_Hosts = dict[Value, int | None]


def _as_a_host(node: Node) -> _Hosts:
    result = node.outputs[0]
    if node.primitive in (p.reduce, mean) and result.dtype in FLOATS:
        return {result: None}
    if node.primitive is matmul and (result.shape is None or result.rank >= 4):
        return {result: -1 if result.shape and result.rank == 4 else None}
    return {}


def _is_stretched(x: Value, result: Value) -> bool:
    pairs = zip((x.shape or ())[::-1], (result.shape or ())[::-1], strict=False)
    return any(own == 1 and size != 1 for own, size in pairs)


def _moved(axis: int | None, node: Node) -> int | None:
    x, result = node.inputs[0], node.outputs[0]
    if axis is None or not x.shape or not result.shape:
        return None
    if node.primitive is p.transpose:
        return list(node.attrs["perm"]).index(axis + x.rank) - x.rank
    return axis if axis == -1 and x.dims[-1] == result.dims[-1] else None


def _handed_on(node: Node, hosts: dict[Value, _Hosts]) -> _Hosts:
    if node.primitive.elementwise:
        operands = [x for x in node.inputs if x in hosts and not _is_stretched(x, node.outputs[0])]
        return {host: axis for x in operands for host, axis in hosts[x].items()}
    if node.primitive.moves == FIRST:
        return {host: _moved(axis, node) for host, axis in hosts.get(node.inputs[0], {}).items()}
    return {}


def _axes_of_vectors(node: Node) -> set[int]:
    arrays = [array for array in map(stored, node.inputs) if array is not None] if node.primitive.elementwise else []
    return {each.shape.index(each.size) - each.ndim for each in arrays if each.size > 1 and each.size in each.shape}


def unfuse_constants(graph: Graph) -> Graph:
    hosts: dict[Value, _Hosts] = {}
    at_risk: set[Value] = set()
    for node in graph.walk():
        if found := {host: axis for host, axis in _handed_on(node, hosts).items() if host not in at_risk}:
            axes = _axes_of_vectors(node)
            at_risk.update(host for host, axis in found.items() if axes - {axis})
        if found := found or _as_a_host(node):
            hosts[node.outputs[0]] = found
    return replace_nodes(graph, lambda node: node.outputs[0] in at_risk, lambda *each: unfused(rebuilt(*each)))
