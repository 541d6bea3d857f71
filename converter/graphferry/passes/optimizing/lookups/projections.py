"""Multiply a table by the dense layer that follows its lookups, at conversion, where the table does not grow."""

from __future__ import annotations

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32
from graphferry.ir.primitives.products import matmul
from graphferry.passes.analyses.costs import likely_size
from graphferry.passes.analyses.readers import Readers, readers_of
from graphferry.passes.analyses.savings import note_saving
from graphferry.passes.matching import operands
from graphferry.passes.optimizing.lookups.features import is_lookup
from graphferry.passes.rewriter import Rewriter

_MOST_MULTIPLY_ADDS = 2**33  # some tenths of a second


def _lookup_behind(x: Value, readers: Readers) -> Node | None:
    """The lookup whose rows are those of `x`, if nothing else reads them."""
    width = x.shape and x.shape[-1]
    while len(readers[x]) == 1 and x.shape and x.shape[-1] == width != 1:
        if not (inner := operands(x, p.reshape, p.squeeze, p.unsqueeze)):
            return x.node if x.node and is_lookup(x.node) and x.node.inputs[0].rank == 2 else None
        x = inner[0]
    return None


def _shrinks(node: Node) -> bool:
    weights = node.inputs[1].const if node.primitive is matmul else None
    if weights is None or weights.dtype != FLOAT32 or weights.ndim != 2:
        return False
    return bool(0 < weights.shape[1] <= weights.shape[0])


class _Projected(Rewriter):
    def __init__(self, lookups: dict[Node, Node]) -> None:
        super().__init__()
        self.lookups = lookups

    def _moved(self, x: Value, rows: Value) -> Value:
        """The new rows, in the shape that `x` gives the old ones."""
        assert x.node is not None
        if x.node.primitive is p.gather:
            return rows
        rows = self._moved(x.node.inputs[0], rows)
        if x.node.primitive is p.reshape:
            return p.reshape(rows, [p.slice_(self.plain(x.node.inputs[1]), [0], [-1]), p.dim(rows, -1)])
        moved: Value = x.node.primitive(rows, **x.node.attrs)
        return moved

    def visit(self, node: Node, inputs: list[Value]) -> object:
        if node not in self.lookups:
            return super().visit(node, inputs)
        (table, ids), weights = self.lookups[node].inputs, inputs[1]
        with p.originating(table.origin):  # it is still that table to --int8-tables
            projected = matmul(table, weights)
        return self._moved(node.inputs[0], p.gather(projected, self.plain(ids)))


def project_tables(graph: Graph) -> Graph:
    products = list(filter(_shrinks, graph.walk()))
    if not products or not any(map(is_lookup, graph.walk())):
        return graph
    readers = readers_of(graph)
    alike: dict[tuple[Value, Value], dict[Node, Node]] = {}
    for product in products:
        if lookup := _lookup_behind(product.inputs[0], readers):
            alike.setdefault((lookup.inputs[0], product.inputs[1]), {})[product] = lookup
    lookups: dict[Node, Node] = {}
    for (table, weights), found in alike.items():
        multiply_adds = likely_size([table.dims[0], *weights.dims])
        # With any other reader, the table would be stored twice.
        if len(found) == len(readers[table]) and multiply_adds <= _MOST_MULTIPLY_ADDS:
            lookups |= found
    note_saving("projections", len(lookups))
    return _Projected(lookups).run(graph) if lookups else graph
