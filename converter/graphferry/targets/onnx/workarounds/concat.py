"""onnxruntime's Concat does not look at the shape of an empty part, and leaves its share of the result unwritten."""

from __future__ import annotations

from typing import Any

from graphferry.ir import Dim, Graph, Node
from graphferry.ir import primitives as p
from graphferry.ir.builder import Scope, current_scope
from graphferry.passes.analysis.sizes import unproven_sizes
from graphferry.passes.rewriter import Rewriter
from graphferry.passes.sizes import share_sizes


class _CheckedParts(Rewriter):
    def __init__(self) -> None:
        super().__init__()
        self.checked: set[tuple[Scope, frozenset[Dim]]] = set()

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        have, want = [], []
        for part, axis in unproven_sizes(node):
            pair = current_scope(), frozenset(node.inputs[i].dims[axis] for i in (0, part))
            if pair not in self.checked:
                self.checked.add(pair)
                have.append(p.dim(inputs[part], axis))
                want.append(p.dim(inputs[0], axis))
        if have:
            same = p.equal(p.vector(have), p.vector(want[:1] if len(set(want)) == 1 else want))
            p.check(same, "the tensors to be joined differ in shape")
        return super().visit(node, inputs)


def check_joined_parts(graph: Graph) -> Graph:
    needed = graph.scope.index_checks and any(map(unproven_sizes, graph.walk()))
    return share_sizes(_CheckedParts().run(graph)) if needed else graph
