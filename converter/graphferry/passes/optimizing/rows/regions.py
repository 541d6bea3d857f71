"""Find the nodes that compute rows which nothing reads, and how far it pays to leave those out."""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives.layout import as_dims
from graphferry.passes.analyses.costs import TOLERATED, cost_of_picking, work_of
from graphferry.passes.analyses.readers import computed_at_load, readers_of
from graphferry.passes.analyses.spans import Span, operand_spans
from graphferry.passes.matching import operands
from graphferry.passes.optimizing.rows.picks import Pick, pick_of

_MOST_VISITS = 3  # of one node by searches that come to nothing, which keeps the time linear
_MOST_PARTS = 4  # of a concat; each may need a gather


class Step(NamedTuple):
    node: Node
    span: Span
    sources: dict[int, Span]  # by the operand's position

    @property
    def operands(self) -> list[tuple[Value, Span]]:
        return [(self.node.inputs[position], span) for position, span in self.sources.items()]


class Region(NamedTuple):
    """The nodes that only `pick` reads, producers first, and the values that their rows are then taken from."""

    pick: Pick
    steps: list[Step]
    edge: list[tuple[Value, Span]]


def stated_shape(node: Node | None) -> Value | None:
    """For a node that asks for the shape of a reshape: the sizes that this was given, if they say it all."""
    reshaping = operands(node.inputs[0], p.reshape) if node is not None and node.primitive is p.shape_of else ()
    sizes = as_dims(reshaping[1]) if reshaping else None
    return reshaping[1] if sizes and -1 not in sizes else None


def _pays(pick: Pick, work: float, gathers: float, *, in_a_branch: bool) -> bool:
    """`work` and `gathers` are the costs for all rows."""
    if in_a_branch:  # which takes half of the rows at most
        return work > max(gathers, 2 * cost_of_picking(pick.source, pick.span.start))
    # The pick itself goes, unless the rows have to be put in their order at the end.
    added = gathers if pick.may_exceed else gathers - cost_of_picking(pick.source, pick.span.start)
    if isinstance(pick.picked, int) and isinstance(pick.span.length, int):
        share = pick.picked / pick.span.length
        return share < 1 and share * (work + added) < work * (1 - TOLERATED)
    return work > 0 and added <= work * TOLERATED


class _Search:
    def __init__(self, graph: Graph) -> None:
        self.readers, self.at_load = readers_of(graph), computed_at_load(graph)
        self.visits: Counter[Node] = Counter()

    def _step(self, x: Value, spans: list[Span], pick: Pick) -> Step | None:
        """If `x` is needed for no other rows."""
        node = x.node
        if node is None or x.scope is not pick.node.outputs[0].scope or x in self.at_load:
            return None
        if len(set(spans)) > 1 or self.visits[node] >= _MOST_VISITS:
            return None
        self.visits[node] += 1
        if len(spans) < sum(stated_shape(reader) is None for reader in self.readers[x]):
            return None
        is_wide_concat = node.primitive is p.concat and len(node.inputs) > _MOST_PARTS
        sources = None if is_wide_concat else operand_spans(node, spans[0])
        return None if sources is None else Step(node, spans[0], sources)

    def _steps(self, pick: Pick) -> Iterator[Step]:
        """The latest first, so that all readers of a value have been seen by its turn."""
        wanted: dict[Value, list[Span]] = defaultdict(list)  # a span for each reader among the steps
        wanted[pick.source].append(pick.span)
        pending = [(0, 0, pick.source)]
        while pending:
            x = heapq.heappop(pending)[-1]
            if step := self._step(x, wanted[x], pick):
                yield step
                for operand, span in step.operands:
                    if operand not in wanted and operand.node is not None:
                        heapq.heappush(pending, (-operand.node.serial, len(wanted), operand))
                    wanted[operand].append(span)

    def region(self, pick: Pick, *, in_a_branch: bool) -> Region | None:
        """The longest run of steps that pays."""
        if pick.flat_sizes is not None and len(self.readers[pick.node.inputs[0]]) > 1:
            return None
        steps, paying = list(self._steps(pick)), 0
        edge: dict[tuple[Value, Span], int] = {}  # with the cost of each gather
        work, gathers, unmerged = 0.0, 0, 0
        for count, step in enumerate(steps, 1):
            work += work_of(step.node)
            if (result := (step.node.outputs[0], step.span)) in edge:
                gathers, unmerged = gathers - edge.pop(result), unmerged - (not step.span.is_merged)
            for x, span in step.operands:
                if (x, span) not in edge:
                    edge[x, span] = cost_of_picking(x, span.stop - 1)
                    gathers, unmerged = gathers + edge[x, span], unmerged + (not span.is_merged)
            # A value whose rows are not merged has to say how many there are.
            if unmerged and _pays(pick, work, gathers, in_a_branch=in_a_branch):
                paying = count
        if not paying:
            return None
        steps = steps[:paying][::-1]
        nodes = {step.node for step in steps}
        self.visits.update(dict.fromkeys([pick.node, *nodes], _MOST_VISITS))
        read = dict.fromkeys(each for step in steps for each in step.operands)
        return Region(pick, steps, [(x, span) for x, span in read if x.node not in nodes])


def find_regions(graph: Graph, *, in_a_branch: bool = False) -> list[Region]:
    """They do not overlap: of two picks in a row, the second waits until the first has moved."""
    picks = [pick for pick in map(pick_of, graph.walk()) if pick and (pick.may_exceed or not in_a_branch)]
    if not picks:
        return []
    search = _Search(graph)
    return [region for pick in picks if (region := search.region(pick, in_a_branch=in_a_branch))]
