"""`jnp.take`, and so each embedding of Flax and of Keras on JAX, gives a fill value for an id out of range.

That choice stands between the lookups and their concat. With one more row in each table, they can be joined.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.passes.analyses.readers import readers_of
from graphferry.passes.matching import looked_through, number_of, operands
from graphferry.passes.optimizing.lookups.features import FEWEST_FEATURES, is_lookup
from graphferry.passes.rewriter import Rewriter


class _Take(NamedTuple):
    table: Value
    ids: Value
    fill: Value


def _without_unit_axes(x: Value) -> Value:
    return looked_through(x, p.squeeze, p.unsqueeze)


def _inside(x: Value, op: object, number: int, side: int = 1) -> Value | None:
    """The other operand, if `x` is this primitive with that number on this side."""
    if x.node is None or x.node.primitive is not op or number_of(x.node.inputs[side]) != number:
        return None
    return x.node.inputs[1 - side]


def _take(node: Node) -> _Take | None:
    """For `where((0 <= ids) & (ids <= last), table[clip(ids, 0, last)], fill)`."""
    mask, rows, fill = node.inputs if node.primitive is p.where else (None, None, None)
    if mask is None or rows is None or fill is None or rows.node is None or not is_lookup(rows.node):
        return None
    table, clipped = rows.node.inputs
    assert table.const is not None
    last, capped = len(table.const) - 1, _inside(clipped, p.maximum, 0)
    ids = None if capped is None else _inside(capped, p.minimum, last)
    if ids is None or ids.shape is None or number_of(fill) is None:
        return None
    low, high = operands(_without_unit_axes(mask), p.logical_and) or (mask, mask)
    tested = [_inside(low, p.less_equal, 0, side=0), _inside(high, p.less_equal, last)]
    is_range = all(x is not None and _without_unit_axes(x) is _without_unit_axes(ids) for x in tested)
    return _Take(table, ids, fill) if is_range and mask.shape == (*ids.shape, *[1] * (table.rank - 1)) else None


class _FillRows(Rewriter):
    def __init__(self, takes: dict[Node, _Take]) -> None:
        super().__init__()
        self.takes = takes

    def visit(self, node: Node, inputs: list[Value]) -> object:
        if (take := self.takes.get(node)) is None:
            return super().visit(node, inputs)
        table, ids = take.table.const, self.plain(take.ids)
        assert table is not None
        with p.originating(take.table.origin):
            longer = p.constant(np.concatenate([table, np.full_like(table[:1], take.fill.const)]))
        return p.gather(longer, p.where(ids < 0, len(table), p.maximum(p.minimum(ids, len(table)), 0)))


def add_fill_rows(graph: Graph) -> Graph:
    takes = {node: take for node in graph.nodes if (take := _take(node))}
    if len(takes) < FEWEST_FEATURES:
        return graph
    # A table that something else reads would be stored twice.
    readers = readers_of(graph)
    takes = {
        node: take for node, take in takes.items() if len(readers[take.table]) == len(readers[node.inputs[1]]) == 1
    }
    return _FillRows(takes).run(graph)
