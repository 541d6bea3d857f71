"""Move a slice or gather up past the work that treats its rows one by one, as for a language model's last position.

Checks are nodes of their own, so they still see every row.
"""

from __future__ import annotations

from typing import Any

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.passes.analyses.costs import work_of
from graphferry.passes.analyses.savings import note_saving
from graphferry.passes.analyses.spans import with_other_rows
from graphferry.passes.optimizing.rows.picks import Pick, as_rows, at_most_all, positions, sliced, take
from graphferry.passes.optimizing.rows.regions import Region, find_regions, stated_shape
from graphferry.passes.patterns import rebuilt
from graphferry.passes.rewriter import Rewriter

_MOST_ROUNDS = 3  # one for each index of x[0, -1, :5]


class _Narrowing(Rewriter):
    """The whole tensors are built as before. Nothing reads them, so they drop out."""

    def __init__(self, regions: list[Region]) -> None:
        super().__init__()
        self.regions = {region.pick.node: region for region in regions}
        self.narrowed_nodes = {step.node for region in regions for step in region.steps}

    def _computed(self, region: Region, indices: Value, length: Value) -> Value:
        """These rows of what the region gives."""
        count = p.as_size(1) if indices.rank == region.pick.batch_dims else p.dim(indices, -1)
        rows = {(x, span): take(self.plain(x), span, indices, length) for x, span in region.edge}
        for node, span, sources in region.steps:
            inputs = [rows[x, sources[i]] if i in sources else self.plain(x) for i, x in enumerate(node.inputs)]
            with p.originating(node.origin):
                rows[node.outputs[0], span] = with_other_rows(node, span, inputs, count)
        return rows[region.pick.source, region.pick.span]

    def _length(self, region: Region) -> Value:
        whole, span = next((x, span) for x, span in region.edge if not span.is_merged)
        return p.product(p.dims(self.plain(whole), span.start, span.stop))

    def _in_shape(self, pick: Pick, rows: Value, wanted: Value) -> Value:
        """As the pick gave them."""
        axis = pick.span.start
        if pick.node.primitive is p.slice_:
            others = {each: each for each in pick.node.attrs["axes"] if each != axis}
            return sliced(pick, rows, self.plain, others) if others else rows
        if pick.flat_sizes is not None:
            sizes, count = self.plain(pick.flat_sizes), p.dim(self.plain(pick.node.inputs[1]), -1)
            return p.reshape(rows, [p.slice_(sizes, [0], [-2]), count, p.slice_(sizes, [-1], [p.END])])
        if wanted.rank == pick.batch_dims:
            return p.squeeze(rows, axes=[axis])
        if wanted.rank == pick.batch_dims + 1:
            return rows
        return p.reshape(rows, [p.dims(rows, 0, axis), p.dims(wanted, pick.batch_dims), p.dims(rows, axis + 1)])

    def narrowed(self, region: Region, wanted: Value, length: Value) -> Value:
        pick, indices = region.pick, as_rows(wanted, region.pick.batch_dims)
        if not pick.may_exceed:
            return self._in_shape(pick, self._computed(region, indices, length), wanted)
        indices, order = at_most_all(indices, length)
        rows = self._computed(region, indices, length)
        return self._in_shape(pick, p.gather(rows, order, axis=pick.span.start, batch_dims=pick.batch_dims), wanted)

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        if (sizes := stated_shape(node)) is not None and node.inputs[0].node in self.narrowed_nodes:
            return self.plain(sizes)
        if node not in self.regions:
            return super().visit(node, inputs)
        length = self._length(region := self.regions[node])
        return self.narrowed(region, positions(region.pick, self.plain, length), length)


def _whole_nodes(region: Region) -> list[Node]:
    """What computes the pick's operand."""
    flattening = region.pick.node.inputs[0].node
    nodes = [step.node for step in region.steps]
    return nodes if flattening is None or flattening in nodes else [*nodes, flattening]


class _Branching(_Narrowing):
    """Here the whole tensors are built in the branch that needs them."""

    def __init__(self, regions: list[Region]) -> None:
        super().__init__(regions)
        self.put_off = {node for region in regions for node in _whole_nodes(region)}

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        return None if node in self.put_off else super().visit(node, inputs)

    def narrowed(self, region: Region, wanted: Value, length: Value) -> Value:
        pick, indices = region.pick, as_rows(wanted, region.pick.batch_dims)

        def few() -> list[Value]:
            return [self._in_shape(pick, self._computed(region, indices, length), wanted)]

        def whole() -> list[Value]:
            for node in (*_whole_nodes(region), pick.node):
                with p.originating(node.origin):
                    self.new[node.outputs[0]] = rebuilt(node, *map(self.plain, node.inputs))
            return [self.plain(pick.node.outputs[0])]

        return p.cond(p.dim(indices, -1) < length // 2, few, whole)[0]


def compute_only_read_rows(graph: Graph) -> Graph:
    for _ in range(_MOST_ROUNDS):
        if not (regions := find_regions(graph)):
            break
        note_saving("rows", sum(work_of(step.node) > 0 for region in regions for step in region.steps))
        graph = _Narrowing(regions).run(graph)
    return graph


def branch_on_few_rows(graph: Graph) -> Graph:
    """For a target whose branches copy nothing: the layers that are too narrow to pay for a needless gather."""
    regions = find_regions(graph, in_a_branch=True)
    return _Branching(regions).run(graph) if regions else graph
