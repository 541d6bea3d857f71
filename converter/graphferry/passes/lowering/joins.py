"""Check the shapes of a concat's parts where no runtime would."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from graphferry.ir import Dim, Graph, Node
from graphferry.ir import primitives as p
from graphferry.ir.builder import current_scope
from graphferry.ir.graph import Scope
from graphferry.passes.analyses.liveness import only_measured
from graphferry.passes.analyses.sizes import unproven_sizes
from graphferry.passes.rewriter import Rewriter

UNEQUAL_PARTS = "the tensors to be joined differ in shape"


class _CheckedParts(Rewriter):
    def __init__(self, joins: set[Node]) -> None:
        super().__init__()
        self.joins = joins
        self.checked: set[tuple[Scope, frozenset[Dim]]] = set()

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        have, want = [], []
        for part, axis in unproven_sizes(node) if node in self.joins else ():
            pair = current_scope(), frozenset(node.inputs[i].dims[axis] for i in (0, part))
            if pair not in self.checked:
                self.checked.add(pair)
                have.append(p.dim(inputs[part], axis))
                want.append(p.dim(inputs[0], axis))
        if have:
            same = p.equal(p.vector(have), p.vector(want[:1] if len(set(want)) == 1 else want))
            p.check(same, UNEQUAL_PARTS)
        return super().visit(node, inputs)


def check_joins(graph: Graph, nodes: Iterable[Node]) -> Graph:
    joins = set(filter(unproven_sizes, nodes))
    return _CheckedParts(joins).run(graph) if joins and graph.scope.index_checks else graph


def check_unread_joins(graph: Graph) -> Graph:
    """A concat that is needed only for its shape will not be run."""
    return check_joins(graph, only_measured(graph))
