"""Undo `gather(gather(table, unique ids), where each id went)`, which is `gather(table, ids)`.

Sparse embedding lookups take that detour to spare a parameter server. Here it costs more than the lookup.
"""

from __future__ import annotations

from typing import Any

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT32, INT64
from graphferry.ir.primitives.ordering import unique
from graphferry.passes.rewriter import Rewriter


def _unique_behind(positions: Value, output: int) -> Node | None:
    """The `unique` of which these positions are that output."""
    node = positions.node
    while node is not None and node.primitive is p.convert and positions.dtype in (INT32, INT64):
        positions, node = node.inputs[0], node.inputs[0].node
    return node if node is not None and node.primitive is unique and node.outputs[output] is positions else None


def _with_repeats(rows: Value) -> tuple[Node, Value] | None:
    """For a row for each distinct element: that `unique`, and a row for each element."""
    node = rows.node
    if node is None:
        return None
    if node.primitive is p.gather and node.attrs["axis"] == 0:
        params, indices = node.inputs
        if (source := _unique_behind(indices, 0)) and source.inputs[0] is params:
            return source, params
        found = _with_repeats(indices)
        return found and (found[0], p.gather(params, found[1]))
    if node.primitive in (p.after, p.convert) and (found := _with_repeats(node.inputs[0])):
        return found[0], node.primitive(found[1], *node.inputs[1:], **node.attrs)
    return None


class _Repeats(Rewriter):
    def visit(self, node: Node, inputs: list[Any]) -> Any:
        if node.primitive in (p.in_range, p.shape_of) and (source := _unique_behind(inputs[0], 1)):
            if node.primitive is p.shape_of:
                return p.dims(source.inputs[0], 0, 1)
            if p.proven_in_range(source.outputs[1], inputs[1]):
                return p.constant(True)
        if node.primitive is p.in_range and (found := _with_repeats(inputs[0])):
            return p.in_range(found[1], inputs[1])
        if node.primitive is p.gather and node.attrs["axis"] == 0 and (source := _unique_behind(inputs[1], 1)):
            found = _with_repeats(inputs[0])
            if found and found[0] is source:
                return found[1]
        return super().visit(node, inputs)


def skip_deduplication(graph: Graph) -> Graph:
    return _Repeats().run(graph) if any(node.primitive is unique for node in graph.walk()) else graph
