"""Where the relative digits of small numbers cannot show in a result."""

from __future__ import annotations

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives import reductions, spatial
from graphferry.ir.primitives.products import matmul

_WIDE = 16  # units
_CONVOLUTIONS = (spatial.convolve, spatial.convolve_transposed)
_PASS_ON = (
    p.add, p.sub, p.mul, reductions.mean, spatial.max_pool, spatial.average_pool, spatial.upsample,
    spatial.shuffle_pixels,
)  # fmt: skip


def _is_wide_layer(node: Node, x: Value) -> bool:
    if node.primitive not in (matmul, *_CONVOLUTIONS) or node.inputs[0] is not x or x.shape is None:
        return False
    units = x.dims[-1 if node.primitive is matmul else 1]
    return isinstance(units, int) and units >= _WIDE


def hidden_activations(graph: Graph) -> set[Value]:
    """The values that only wide layers read. Beside the other units, one that is nearly 0 is lost in rounding."""
    seen, hidden = set(graph.results), set[Value]()
    for node in reversed(list(graph.walk())):
        for subgraph in node.subgraphs:
            seen.update(subgraph.results)
        hidden.update(x for x in node.outputs if x not in seen)
        passes_on = node.primitive in _PASS_ON or node.primitive.moves is not None
        if node.primitive is not p.shape_of and not (passes_on and seen.isdisjoint(node.outputs)):
            seen.update(x for x in node.inputs if not _is_wide_layer(node, x))
    return hidden
