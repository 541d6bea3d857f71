"""Find the swishes in the arithmetic that spells them out, so that each runs as one kernel."""

from __future__ import annotations

from graphferry.ir import Graph, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32
from graphferry.ir.primitives import functions as f
from graphferry.passes.analyses.small_results import hidden_activations
from graphferry.passes.matching import either_order, number_of, operands, product_of
from graphferry.passes.patterns import Bindings, apply_rule, find_matches, replace_matches, rewrites


@rewrites(lambda x: f.sigmoid(x * 1))
def _without_beta(x: Value) -> Value:
    """`tf.nn.silu` multiplies by its beta of 1, and the runtimes' patterns do not allow for that."""
    return f.sigmoid(x)


def _hard_swish_of(result: Value) -> Bindings | None:
    """The x for which this is `x * relu6(x + 3) / 6`."""
    if result.dtype != FLOAT32 or not operands(result, p.mul, p.div):
        return None
    for step in product_of(result).factors:
        if step.node is not None and step.node.primitive is f.clamp and step.node.attrs == {"low": 0, "high": 6}:
            for x, three in either_order(step.node.inputs[0], p.add):
                if number_of(three) == 3 and product_of(result, x).is_(1 / 6, x, step):
                    return {"x": x}
    return None


def fuse_swishes(graph: Graph) -> Graph:
    primitives = {node.primitive for node in graph.walk()}
    if f.sigmoid in primitives:
        graph = apply_rule(graph, _without_beta)
    if f.clamp in primitives and (matches := find_matches(graph, _hard_swish_of)):
        # Just above -3 the kernels lose the relative digits that `x + 3` keeps.
        hidden = hidden_activations(graph)
        matches = {node: bound for node, bound in matches.items() if node.outputs[0] in hidden}
        graph = replace_matches(graph, matches, lambda x: f.hard_swish(x))
    return graph
