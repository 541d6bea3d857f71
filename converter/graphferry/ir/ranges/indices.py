"""Find the gathers and scatters whose indices are not proven to lie inside their own table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from graphferry.ir import primitives as p
from graphferry.ir.graph import Graph, Node, Value
from graphferry.ir.primitives.checks import assume
from graphferry.ir.primitives.indexing import put
from graphferry.ir.primitives.joined import embed
from graphferry.ir.ranges.polynomials import Polynomial
from graphferry.ir.ranges.prover import Prover
from graphferry.ir.ranges.terms import Element


class Access(NamedTuple):
    node: Node
    indices: Value


def access_of(node: Node) -> Access | None:
    if node.primitive is embed:
        return Access(node, node.inputs[0])
    is_indexed = node.primitive in (p.gather, p.scatter, put)
    return Access(node, node.inputs[1]) if is_indexed and not node.inputs[0].is_empty else None


def _length(prover: Prover, node: Node) -> Polynomial:
    if node.primitive is embed:
        return Polynomial.of(node.attrs["table"].rows.shape[0])
    return prover.terms.size(node.inputs[0], node.attrs.get("axis", 0))


def _is_inside(prover: Prover, access: Access, facts: Sequence[Polynomial]) -> bool:
    index, length = prover.terms.element(Element(access.indices)), _length(prover, access.node)
    # No index lies inside an empty table. That it has rows is a matter of sizes, and checked apart from the indices.
    known = [length - 1, *facts]
    goals = index, length - 1 - index
    return access.indices.is_empty or all(prover.shows(goal, known[:1]) or prover.shows(goal, known) for goal in goals)


def _unproven(prover: Prover, graph: Graph, outer: Sequence[Polynomial], wanted: set[Value] | None) -> Iterator[Access]:
    tokens = [*graph.checks, *(node.outputs[0] for node in graph.nodes if node.primitive is assume)]
    facts = [*outer, *(fact for token in tokens for fact in prover.facts_of(token))]
    for node in graph.nodes:
        for subgraph in node.subgraphs:
            yield from _unproven(prover, subgraph, facts, wanted)
        access = access_of(node)
        if access and (wanted is None or access.indices in wanted) and not _is_inside(prover, access, facts):
            yield access


def unproven_accesses(graph: Graph, among: set[Value] | None = None) -> Iterator[Access]:
    """`among` limits the search to these indices."""
    return _unproven(Prover(graph), graph, (), among)
