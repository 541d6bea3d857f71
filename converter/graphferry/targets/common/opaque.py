"""A copy that a runtime's optimiser does not see through."""

from __future__ import annotations

from collections.abc import Collection

from graphferry.ir import Graph, Value
from graphferry.ir.builder import Spec, emit, primitive
from graphferry.passes.patterns import rebuilt, replace_nodes


@primitive(elementwise=True)
def opaque(x: Value) -> Value:
    """No pattern is matched across it, and no size is inferred through it."""
    return x if x.const is not None else emit(opaque, [x], Spec(x.dtype, x.shape, x.known_bounds, x.below, x.elements))


def hide(graph: Graph, values: Collection[Value]) -> Graph:
    """Make these results opaque to all that read them."""
    return replace_nodes(graph, lambda node: node.outputs[0] in values, lambda *each: opaque(rebuilt(*each)))
