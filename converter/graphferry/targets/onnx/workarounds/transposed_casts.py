"""onnxruntime crashes at loading if a product reads the cast of a tensor whose batch axis has been moved.

Needed for: onnxruntime 1.32
Test: tests/runtime_faults/test_fusions.py::test_onnxruntime_dies_on_a_transpose_before_a_cast_and_a_product
"""

from __future__ import annotations

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOATS
from graphferry.ir.primitives.products import matmul
from graphferry.passes.matching import operands
from graphferry.targets.common.opaque import hide


def _cast_behind(x: Value) -> Value | None:
    """Past the steps with a constant, which the runtime drops or takes into the product."""
    while len(varying := [each for each in operands(x, p.mul, p.div, p.add, p.sub) if each.const is None]) == 1:
        x = varying[0]
    return x if operands(x, p.convert) and x.dtype in FLOATS else None


def _moves_the_batch(node: Node) -> bool:
    return node.primitive is p.transpose and len(node.attrs["perm"]) > 2 and node.attrs["perm"][0] != 0


def hide_transposed_casts(graph: Graph) -> Graph:
    """The runtime moves a transpose past many steps, so any before the cast counts. Operands of one rank are safe."""
    moved, casts = set[Value](), set[Value]()
    for node in graph.walk():
        if node.primitive is matmul:
            if node.outputs[0].shape is None or node.inputs[0].rank != node.inputs[1].rank:
                casts.update(cast for x in node.inputs if x in moved and (cast := _cast_behind(x)) is not None)
        elif _moves_the_batch(node) or (node.primitive is not p.shape_of and not moved.isdisjoint(node.inputs)):
            moved.update(node.outputs)
    return hide(graph, casts)
