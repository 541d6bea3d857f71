"""onnxruntime's Concat does not look at the shape of an empty part, and leaves its share of the result unwritten."""

from __future__ import annotations

from typing import Any

from graphferry.ir import Graph, Node
from graphferry.ir import primitives as p
from graphferry.passes.analysis.sizes import unproven_sizes
from graphferry.passes.rewriter import Rewriter
from graphferry.passes.sizes import share_sizes


class _CheckedParts(Rewriter):
    def visit(self, node: Node, inputs: list[Any]) -> Any:
        if places := unproven_sizes(node):
            have = p.vector([p.dim(inputs[i], axis) for i, axis in places])
            want = p.vector([p.dim(inputs[0], axis) for _, axis in places])
            p.check(p.equal(have, want), "the tensors to be joined differ in shape")
        return super().visit(node, inputs)


def check_joined_parts(graph: Graph) -> Graph:
    needed = graph.scope.index_checks and any(map(unproven_sizes, graph.walk()))
    return share_sizes(_CheckedParts().run(graph)) if needed else graph
