"""Compute before a loop what is the same in all its iterations, such as the keys that a decoder attends to.

The builder does so for single steps on fixed shapes. Only what cannot fail may move, as the loop may not run at all.
"""

from __future__ import annotations

from typing import Any

from graphferry.ir import Graph, Node, Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.builder import building, current_scope
from graphferry.ir.dtypes import BOOL, FLOATS
from graphferry.ir.graph import Scope
from graphferry.ir.primitives import reductions
from graphferry.ir.primitives.layout import as_dims, surely_fits
from graphferry.ir.primitives.products import matmul
from graphferry.ir.sizes import is_size
from graphferry.passes.analyses.costs import work_of
from graphferry.passes.analyses.savings import note_saving
from graphferry.passes.analyses.sizes import unproven_sizes
from graphferry.passes.patterns import rebuilt, replace_nodes

_ALONG_AXES = (p.reduce, reductions.mean, reductions.softmax, reductions.log_softmax, reductions.layer_norm)


def _has_good_indices(gather: Node) -> bool:
    (table, indices), axis = gather.inputs, gather.attrs["axis"]
    length = table.dims[axis]
    is_below = indices.bounds[1] < length if isinstance(length, int) else indices.below is length
    return not gather.attrs["batch_dims"] and indices.bounds[0] >= 0 and is_below


def _cannot_fail(node: Node) -> bool:
    op, inputs = node.primitive, node.inputs
    if any(x.shape is None for x in (*inputs, *node.outputs)):
        return False
    # On OpenVINO, arithmetic on integers may get a guard.
    is_unguarded = all(x.dtype in FLOATS or x.dtype == BOOL for x in node.outputs)
    if op.elementwise:
        return is_unguarded and shapes.surely_broadcast(*(x.shape for x in inputs))
    if op is matmul:
        left, right = (x.dims for x in inputs)
        return is_unguarded and left[-1] == right[-2] and shapes.surely_broadcast(left[:-2], right[:-2])
    if op is p.reshape:
        sizes = as_dims(inputs[1])
        return (
            sizes is not None and all(size == -1 or is_size(size) for size in sizes) and surely_fits(inputs[0], sizes)
        )
    if op is p.gather:
        return _has_good_indices(node)
    if op is p.concat:
        return not unproven_sizes(node)
    if op is p.squeeze:
        return all(inputs[0].dims[axis] == 1 for axis in node.attrs["axes"])
    return op in (p.shape_of, p.transpose, p.unsqueeze, p.slice_) or (is_unguarded and op in _ALONG_AXES)


def _invariants(body: Graph) -> list[Node]:
    found: list[Node] = []
    outside: set[Value] = set()
    for node in body.nodes:
        if node.inputs and all(x.scope is not body.scope or x in outside for x in node.inputs) and _cannot_fail(node):
            found.append(node)
            outside.update(node.outputs)
    return found


def _before_its_loops(node: Node, *inputs: Value) -> Any:
    scope: Scope = current_scope()
    while scope.repeats and scope.parent and all(x.scope is not scope for x in inputs):
        scope = scope.parent
    with building(scope), p.originating(node.origin):
        return rebuilt(node, *inputs)


def hoist_invariants(graph: Graph) -> Graph:
    moved: set[Node] = set()
    for loop in (node for node in graph.walk() if node.primitive is p.while_):
        nodes = _invariants(loop.attrs["body"])
        if operations := sum(work_of(node) > 0 for node in nodes):
            note_saving("invariants", operations)
            moved.update(nodes)
    return replace_nodes(graph, lambda node: node in moved, _before_its_loops)
