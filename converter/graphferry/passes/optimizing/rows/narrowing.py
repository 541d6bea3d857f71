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
from graphferry.passes.matching import operands
from graphferry.passes.optimizing.rows.picks import as_rows, at_most_all, positions, take
from graphferry.passes.optimizing.rows.regions import Region, find_regions
from graphferry.passes.rewriter import Rewriter

_MOST_ROUNDS = 3  # one for each index of x[0, -1, :5]


class _Narrowing(Rewriter):
    """The whole tensors are built as before. Nothing reads them, so they drop out."""

    def __init__(self, regions: list[Region]) -> None:
        super().__init__()
        self.regions = {region.pick.node: region for region in regions}

    def _computed(self, region: Region, indices: Value, length: Value) -> Value:
        """These rows of what the region gives."""
        count = p.as_size(1) if indices.rank == region.pick.batch_dims else p.dim(indices, -1)
        rows = {(x, span): take(self.plain(x), span, indices, length) for x, span in region.edge}
        for node, span, sources in region.steps:
            inputs = [rows[x, sources[i]] if i in sources else self.plain(x) for i, x in enumerate(node.inputs)]
            with p.originating(node.origin):
                rows[node.outputs[0], span] = with_other_rows(node, span, inputs, count)
        return rows[region.pick.source, region.pick.span]

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        if node not in self.regions:
            return super().visit(node, inputs)
        region = self.regions[node]
        pick, axis = region.pick, region.pick.span.start
        whole, span = next((x, span) for x, span in region.edge if not span.is_merged)
        length = p.product(p.dims(self.plain(whole), span.start, span.stop))
        wanted = positions(pick, inputs, length)
        indices = as_rows(wanted, pick.batch_dims)
        if pick.may_exceed:
            indices, order = at_most_all(indices, length)
            rows = p.gather(self._computed(region, indices, length), order, axis=axis, batch_dims=pick.batch_dims)
        else:
            rows = self._computed(region, indices, length)
        if pick.source is not node.inputs[0]:
            sizes = operands(inputs[0], p.reshape)[1]
            return p.reshape(rows, [p.slice_(sizes, [0], [-2]), p.dim(inputs[1], -1), p.slice_(sizes, [-1], [p.END])])
        if wanted.rank == pick.batch_dims:
            return p.squeeze(rows, axes=[axis])
        if wanted.rank == pick.batch_dims + 1:
            return rows
        return p.reshape(rows, [p.dims(rows, 0, axis), p.dims(wanted, pick.batch_dims), p.dims(rows, axis + 1)])


def compute_only_read_rows(graph: Graph) -> Graph:
    for done in range(_MOST_ROUNDS):
        # A pick that may exceed leaves a gather behind, which must not move in its turn.
        regions = find_regions(graph, settled_only=done > 0)
        if not regions:
            break
        note_saving("rows", sum(work_of(step.node) > 0 for region in regions for step in region.steps))
        graph = _Narrowing(regions).run(graph)
    return graph
