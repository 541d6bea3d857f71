"""Find the swishes in the arithmetic that spells them out, so that each runs as one kernel."""

from __future__ import annotations

from typing import Any

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32
from graphferry.ir.primitives import functions as f
from graphferry.passes.analyses.small_results import hidden_activations
from graphferry.passes.matching import either_order, number_of, operands, product_of
from graphferry.passes.patterns import apply_rule, rewrites
from graphferry.passes.rewriter import Rewriter


@rewrites(lambda x: f.sigmoid(x * 1))
def _without_beta(x: Value) -> Value:
    """`tf.nn.silu` multiplies by its beta of 1, and the runtimes' patterns do not allow for that."""
    return f.sigmoid(x)


def _hard_swish_of(result: Value) -> Value | None:
    """The x for which this is `x * relu6(x + 3) / 6`."""
    if result.dtype != FLOAT32 or not operands(result, p.mul, p.div):
        return None
    for step in product_of(result).factors:
        if step.node is not None and step.node.primitive is f.clamp and step.node.attrs == {"low": 0, "high": 6}:
            for x, three in either_order(step.node.inputs[0], p.add):
                if number_of(three) == 3 and product_of(result, x).is_(1 / 6, x, step):
                    return x
    return None


class _HardSwishes(Rewriter):
    def __init__(self, hidden: set[Value]) -> None:
        super().__init__()
        self.hidden = hidden

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        # Just above -3 the kernels lose the relative digits that `x + 3` keeps.
        if node.outputs[0] in self.hidden and (x := _hard_swish_of(node.outputs[0])) is not None:
            return f.hard_swish(self.plain(x))
        return super().visit(node, inputs)


def fuse_swishes(graph: Graph) -> Graph:
    primitives = {node.primitive for node in graph.walk()}
    if f.sigmoid in primitives:
        graph = apply_rule(graph, _without_beta)
    if f.clamp in primitives and any(_hard_swish_of(node.outputs[0]) is not None for node in graph.walk()):
        graph = _HardSwishes(hidden_activations(graph)).run(graph)
    return graph
