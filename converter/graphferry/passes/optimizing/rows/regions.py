"""Find the nodes that compute rows which nothing reads, and whether leaving those out pays."""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from typing import NamedTuple

from graphferry.ir import Graph, Node, Value
from graphferry.ir.primitives import concat
from graphferry.passes.analyses.costs import TOLERATED, cost_of_picking, work_of
from graphferry.passes.analyses.readers import computed_at_load, readers_of
from graphferry.passes.analyses.spans import Span, operand_spans
from graphferry.passes.optimizing.rows.picks import Pick, pick_of

_MOST_VISITS = 3  # of one node by searches that come to nothing, which keeps the time linear
_MOST_PARTS = 4  # of a concat; each may need a gather


class Step(NamedTuple):
    node: Node
    span: Span
    sources: dict[int, Span]  # by the operand's position


class Region(NamedTuple):
    """The nodes that only `pick` reads, producers first, and the values that their rows are then taken from."""

    pick: Pick
    steps: list[Step]
    edge: list[tuple[Value, Span]]


def _pays(region: Region) -> bool:
    pick = region.pick
    if all(span.is_merged for _, span in region.edge):
        return False  # nothing says how many rows there are
    work = sum(work_of(step.node) for step in region.steps)
    # The pick itself goes, unless the rows have to be put in their order at the end.
    added = sum(cost_of_picking(x, span.stop - 1) for x, span in region.edge)
    added -= 0 if pick.may_exceed else cost_of_picking(pick.source, pick.span.start)
    if isinstance(pick.picked, int) and isinstance(pick.span.length, int):
        share = pick.picked / pick.span.length
        return share < 1 and share * (work + added) < work * (1 - TOLERATED)
    return work > 0 and added <= work * TOLERATED


class _Search:
    def __init__(self, graph: Graph) -> None:
        self.readers, self.at_load = readers_of(graph), computed_at_load(graph)
        self.visits: Counter[Node] = Counter()

    def _sources(self, x: Value, spans: list[Span], pick: Pick) -> dict[int, Span] | None:
        """Where the rows come from, if `x` is needed for no others."""
        node = x.node
        if node is None or x.scope is not pick.node.outputs[0].scope or x in self.at_load:
            return None
        if len(spans) < len(self.readers[x]) or len(set(spans)) > 1 or self.visits[node] >= _MOST_VISITS:
            return None
        self.visits[node] += 1
        return None if node.primitive is concat and len(node.inputs) > _MOST_PARTS else operand_spans(node, spans[0])

    def region(self, pick: Pick) -> Region | None:
        table = pick.node.inputs[0]
        if len(self.readers[table]) > 1:
            return None
        region = Region(pick, [], [])
        wanted: dict[Value, list[Span]] = defaultdict(list)  # a span for each reader in the region
        pending: list[tuple[int, int, Value]] = []

        def want(x: Value, span: Span) -> None:
            if x not in wanted:
                # The latest comes first, so that all readers of a value have been seen by its turn.
                heapq.heappush(pending, (1 if x.node is None else -x.node.serial, len(wanted), x))
            wanted[x].append(span)

        want(pick.source, pick.span)
        while pending:
            x = heapq.heappop(pending)[-1]
            sources = self._sources(x, wanted[x], pick)
            if sources is None or x.node is None:
                region.edge.extend((x, span) for span in dict.fromkeys(wanted[x]))
                continue
            region.steps.append(Step(x.node, wanted[x][0], sources))
            for position, span in sources.items():
                want(x.node.inputs[position], span)
        region.steps.reverse()
        if not _pays(region):
            return None
        for node in (pick.node, *(step.node for step in region.steps)):
            self.visits[node] = _MOST_VISITS
        return region


def find_regions(graph: Graph, *, settled_only: bool) -> list[Region]:
    """They do not overlap: of two picks in a row, the second waits until the first has moved."""
    picks = [pick for pick in map(pick_of, graph.walk()) if pick and not (settled_only and pick.may_exceed)]
    return list(filter(None, map(_Search(graph).region, picks))) if picks else []
