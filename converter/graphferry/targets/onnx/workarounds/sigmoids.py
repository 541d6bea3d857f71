"""onnxruntime's Sigmoid keeps few digits below -10, and is 0 below about -18."""

from __future__ import annotations

from typing import Any

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives import functions as f
from graphferry.passes.analyses.small_results import hidden_activations
from graphferry.passes.matching import either_order, operands
from graphferry.passes.rewriter import Rewriter


class _SpelledOut(Rewriter):
    def __init__(self, sigmoids: set[Value]) -> None:
        super().__init__()
        self.sigmoids = sigmoids

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        return 1 / (f.exp(-inputs[0]) + 1) if node.outputs[0] in self.sigmoids else super().visit(node, inputs)


def spell_out_sigmoids(graph: Graph) -> Graph:
    """The swish of a hidden layer keeps its kernel."""
    results = [node.outputs[0] for node in graph.walk()]
    sigmoids = {x for x in results if operands(x, f.sigmoid)}
    gates = {gate for y in results for x, gate in either_order(y, p.mul) if operands(gate, f.sigmoid) == (x,)}
    if gates:
        sigmoids -= gates & hidden_activations(graph)
    return _SpelledOut(sigmoids).run(graph) if sigmoids else graph
