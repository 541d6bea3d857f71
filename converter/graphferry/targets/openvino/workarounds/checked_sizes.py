"""From a reshape OpenVINO concludes that sizes are equal, and then takes a check of them to pass.

So where a reshape fits only because a check says so, OpenVINO is not shown which sizes it takes.
"""

from __future__ import annotations

from collections import Counter

from graphferry.ir import Graph, Node, Symbol, Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.primitives.layout import as_dims
from graphferry.passes.analyses.sizes import sizes_read
from graphferry.passes.patterns import replace_nodes
from graphferry.targets.common.opaque import opaque


def _equated(reshape: Node) -> set[Symbol]:
    """The sizes of the tensor that the reshape puts others in place of."""
    (x, shape), result = reshape.inputs, reshape.outputs[0]
    if shape.const is not None or x.shape is None or result.shape is None:
        return set()
    before, after = (Counter(shapes.factorize(each)[1]) for each in (x.shape, result.shape))
    return set(before - after)


def _to_hidden_sizes(node: Node, x: Value, shape: Value) -> Value:
    hidden = [
        size if isinstance(size, int) else p.gather(opaque(shape), p.vector([axis]))
        for axis, size in enumerate(as_dims(shape) or ())
    ]
    return p.reshape(x, hidden or opaque(shape))


def protect_size_checks(graph: Graph) -> Graph:
    checked = sizes_read(node.inputs[0] for node in graph.walk() if node.primitive is p.enforce)
    return replace_nodes(graph, lambda node: node.primitive is p.reshape and _equated(node) & checked, _to_hidden_sizes)
