"""A copy that a runtime's optimiser does not see through."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from graphferry.ir import Graph, Node, Value
from graphferry.ir.builder import Spec, emit, primitive
from graphferry.passes.rewriter import Rewriter


@primitive(elementwise=True)
def opaque(x: Value) -> Value:
    """No pattern is matched across it, and no size is inferred through it."""
    return x if x.const is not None else emit(opaque, [x], Spec(x.dtype, x.shape, x.known_bounds, x.below, x.elements))


class _Hide(Rewriter):
    def __init__(self, values: Collection[Value]) -> None:
        super().__init__()
        self.hidden = values

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        result = super().visit(node, inputs)
        return opaque(result) if node.outputs[0] in self.hidden else result


def hide(graph: Graph, values: Collection[Value]) -> Graph:
    """Make these results opaque to all that read them."""
    return _Hide(values).run(graph) if values else graph
