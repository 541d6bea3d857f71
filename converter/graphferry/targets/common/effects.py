"""Make every check reach an output, since a runtime drops what no output needs."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Iterator

from graphferry.ir import Graph, Node, Value, dtypes, shapes
from graphferry.ir import primitives as p
from graphferry.ir.builder import Spec, building, elements_of, emit, primitive, reroute
from graphferry.ir.primitives.joined import embed
from graphferry.passes.analyses.sizes import comes_from_sizes


@primitive()
def tie(x: Value, token: Value) -> Value:
    """`x`, in a way that no runtime can compute without the token."""
    # What is known to be empty would become a constant.
    return emit(tie, [x, token], Spec(x.dtype, [None] * x.rank if x.is_empty else x.shape))


def _varying(graph: Graph) -> set[Value]:
    """Values that depend on the inputs' elements, and not only on their shapes."""
    varying = set(graph.parameters)
    for node in graph.nodes:
        captured = [value for subgraph in node.subgraphs for value in subgraph.captures]
        read = node.inputs[:1] if node.primitive is p.after else [*node.inputs, *captured]
        if node.primitive is not p.shape_of and not varying.isdisjoint(read):
            varying.update(output for output in node.outputs if output.elements is None or None in output.elements.flat)
    return varying


def _is_ranked(graph: Graph) -> bool:
    return all(x.shape is not None for x in graph.values())


def sizes_of_unranked(graph: Graph) -> set[Value]:
    """What need not wait for a check: sizes, in a model with a tensor of unknown rank. All its checks are tied."""
    if _is_ranked(graph):
        return set()
    return {output for node in graph.nodes if node.primitive is p.after for output in node.outputs} - _varying(graph)


def _sized_by_data(graph: Graph) -> set[Value]:
    """Values whose length stays open even if every input's shape is fixed later."""
    varying = _varying(graph)
    unsized: set[Value] = set()
    for node in graph.nodes:
        op, inputs = node.primitive, node.inputs
        if op in (p.nonzero, p.arange, p.broadcast_to):
            is_open = inputs[-1] in varying  # the operand that decides the length
        else:
            is_open = op in (p.scatter, p.cumsum, p.after, p.convert) and inputs[0] in unsized
        if is_open:
            unsized.update(node.outputs)
    return unsized


def _may_be_removed(gather: Node) -> bool:
    """A gather from one row that keeps the shape is removed, with its indices."""
    params, indices = gather.inputs
    if shapes.conflict(params.dims[gather.attrs["axis"]], 1):
        return False
    # A scalar index becomes a vector if the element that it picks is given an axis later.
    return (params.rank, indices.shape) == (1, ()) or shapes.compatible(params.shape, gather.outputs[0].shape)


def _surely_read(node: Node, unsized: set[Value]) -> Iterator[Value]:
    """The inputs whose elements a runtime computes, however well it optimises."""
    op, first = node.primitive, node.inputs[0]
    if op is p.shape_of or any(output.is_empty for output in node.outputs):
        return
    # A choice whose condition is known drops one side.
    if op is p.branch or op is p.while_ or (op is p.where and comes_from_sizes(first)):
        yield first
        return
    positions = range(len(node.inputs))[op.indexes or slice(0)]
    if op is embed and node.attrs["table"].rows.shape[0] > 1:
        positions = range(0)
    if op is p.gather and first.shape is not None:
        positions = positions if node.inputs[1] not in unsized and _may_be_removed(node) else range(0)
    yield from (value for position, value in enumerate(node.inputs) if position not in positions)


def _cost(value: Value) -> tuple[bool, bool, int]:
    size = math.prod(dim if isinstance(dim, int) else 64 for dim in value.shape or ())
    return value.is_empty, value.dtype == dtypes.STRING, size


def tie_checks(graph: Graph) -> Graph:
    if not graph.checks:
        return graph
    read, unsized = set(graph.results), _sized_by_data(graph)
    last_gather: Node | None = None
    # Shapes that are fixed only later let a runtime remove more than can be foreseen here.
    if _is_ranked(graph):
        for node in reversed(graph.nodes):
            if node.inputs and not read.isdisjoint(node.outputs):
                read.update(inputs := list(_surely_read(node, unsized)))
                if node.primitive is p.gather and len(inputs) == 2 and elements_of(inputs[1]) is None:
                    last_gather = last_gather or (node if inputs[1].const is None else None)
    if not (loose := [token for token in graph.checks if token not in read]):
        return graph
    results = list(graph.results)
    with building(graph.scope) as scope:
        # Indices are far smaller than the rows that they pick, and a tie copies its tensor.
        if last_gather and all(token.node and token.node.serial < last_gather.serial for token in loose):
            scope.origin, (params, indices) = last_gather.origin, last_gather.inputs
            reroute(graph, last_gather, [params, p.after(indices, functools.reduce(operator.add, loose))])
        else:
            position = min(range(len(results)), key=lambda i: (results[i] in graph.parameters, _cost(results[i])))
            scope.origin = results[position].origin
            results[position] = tie(results[position], functools.reduce(operator.add, loose))
        return scope.finish(graph.parameters, results)
