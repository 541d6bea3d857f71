"""For work on graphferry itself: check at run time each index that the verifier cannot prove."""

from __future__ import annotations

from typing import Any

from graphferry.ir import Graph, Node
from graphferry.ir import primitives as p
from graphferry.ir.primitives.joined import embed
from graphferry.ir.ranges.indices import unproven_accesses
from graphferry.passes.rewriter import Rewriter

AUDIT_FAILED = "graphferry has made an index that is outside its table"


class _Audit(Rewriter):
    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.unproven = {access.node for access in unproven_accesses(graph) if access.node.primitive is not embed}

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        if node in self.unproven:
            table, indices = inputs[:2]
            is_inside = p.in_range(indices, p.dim(table, node.attrs.get("axis", 0))) | p.equal(p.size(table), 0)
            p.enforce(is_inside, cause=AUDIT_FAILED)
        return super().visit(node, inputs)


def audit_indices(graph: Graph) -> Graph:
    return _Audit(graph).run(graph)
