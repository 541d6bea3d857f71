"""What every graph has to satisfy. A failure here is a fault of a translator or a pass, never of the model."""

from __future__ import annotations

from collections.abc import Iterator

from graphferry.ir import dtypes, shapes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import BOOL, INT32, INT64, INTEGERS
from graphferry.ir.graph import Graph, Node, Value
from graphferry.ir.primitives import (
    checks,
    detection,
    indexing,
    joined,
    lookups,
    ordering,
    ragged,
    rearranging,
    reductions,
    strings,
)

_BY_INDEX = (p.gather, p.scatter, indexing.put)
# Whatever data goes into these, what comes out is a size or a position that they found themselves.
_FINDS_POSITIONS = (
    p.shape_of, p.arange, p.nonzero, rearranging.argwhere, ordering.unique, reductions.arg_extreme, detection.nms,
    lookups.find, lookups.bucketize, strings.string_spans, ragged.segment_ids,
)  # fmt: skip


class InvalidIr(Exception):
    pass


def _fail(node: Node | None, problem: str) -> InvalidIr:
    return InvalidIr(problem if node is None else f"{node.primitive} of '{node.origin}': {problem}")


def _fact_problems(value: Value) -> Iterator[str]:
    if value.const is not None and (value.const.dtype, value.const.shape) != (value.dtype, value.shape):
        yield f"{value} holds an array of another type or shape"
    if value.known_bounds is not None:
        low, high = dtypes.limits(value.dtype) if value.dtype in INTEGERS | {BOOL} else (0, -1)
        if not low <= value.known_bounds[0] <= value.known_bounds[1] <= high:
            yield f"{value} cannot have the bounds {value.known_bounds}"
    if value.elements is not None and value.elements.shape != value.shape:
        yield f"{value} has known elements of the shape {value.elements.shape}"


def _type_problems(node: Node) -> Iterator[str]:
    op, inputs = node.primitive, node.inputs
    if any(index.dtype not in INTEGERS for index in inputs[op.indexes or slice(0)]):
        yield "its positions or sizes are no integers"
    if op.moves is not None and any(x.dtype != node.outputs[0].dtype for x in inputs[op.moves]):
        yield "it moves elements of another type than its result's"
    if op.elementwise and len({x.dtype for x in inputs[op is p.where :]}) > 1:
        yield "its operands differ in type"
    if op.elementwise and not shapes.compatible(shapes.broadcast(*(x.shape for x in inputs)), node.outputs[0].shape):
        yield "its result does not have the shape of its operands"
    if op in (p.branch, p.enforce) and (inputs[0].dtype, inputs[0].shape) != (BOOL, ()):
        yield "its condition is no boolean scalar"
    if op is p.branch and len({tuple(x.dtype for x in each) for each in _all_results(node)}) > 1:
        yield "its branches return different types"
    if op is p.while_:
        iteration, *state = node.attrs["body"].parameters
        passed = zip(state, inputs[1:], node.attrs["body"].results[1:], node.outputs, strict=False)
        if iteration.dtype != INT64 or any(len({x.dtype for x in each}) > 1 for each in passed):
            yield "its state changes its type"


def _all_results(branch: Node) -> list[list[Value]]:
    return [list(branch.outputs), *(graph.results for graph in branch.subgraphs)]


def _verify_structure(graph: Graph, outer: set[Value]) -> None:
    visible = {*outer, *graph.parameters}
    for node in graph.nodes:
        if any(x.const is None and x not in visible for x in node.inputs):
            raise _fail(node, "it reads a value that is not computed before it")
        for subgraph in node.subgraphs:
            if not set(subgraph.captures) <= set(node.inputs):
                raise _fail(node, "a value that its subgraph reads is not among its inputs")
            _verify_structure(subgraph, set(subgraph.captures))
        values = (*node.inputs, *node.outputs)
        for problem in (*_type_problems(node), *(each for x in values for each in _fact_problems(x))):
            raise _fail(node, problem)
        visible.update(node.outputs)
    if any(x.const is None and x not in visible for x in (*graph.results, *graph.checks)):
        raise _fail(None, "a result is not computed by the graph")
    if any((token.dtype, token.shape) != (INT32, ()) for token in graph.checks):
        raise _fail(None, "a check is no token")


class _Provenance:
    """Follows the numbers that a request brings, until a check or a clamp has been at them."""

    def __init__(self, graph: Graph) -> None:
        self.raw, self.read = set(graph.parameters), set(graph.parameters)
        known = -1
        while known < len(self.raw) + len(self.read):  # a loop's state may carry them round
            known = len(self.raw) + len(self.read)
            for node in graph.walk():
                self._follow(node)

    def _follow(self, node: Node) -> None:
        if node.primitive is p.shape_of:
            return
        for value, sources in self._sources(node):
            if not self.read.isdisjoint(sources):
                self.read.add(value)
            if value.dtype != BOOL and not self.raw.isdisjoint(sources) and not self._tames(node, value):
                self.raw.add(value)

    @staticmethod
    def _sources(node: Node) -> Iterator[tuple[Value, list[Value]]]:
        for position, output in enumerate(node.outputs):
            if node.primitive is p.branch:
                yield output, [graph.results[position] for graph in node.subgraphs]
            elif node.primitive is p.while_:
                body = node.attrs["body"]
                state = body.parameters[position + 1 : position + 2]
                sources = [body.results[position + 1], *(node.inputs[position + 1] for _ in state)]
                yield from ((value, sources) for value in (output, *state))
            else:
                yield output, list(node.inputs)

    def _tames(self, node: Node, value: Value) -> bool:
        op, inputs = node.primitive, node.inputs
        if op in _FINDS_POSITIONS or op in (p.enforce, joined.enforce_columns, checks.assume):
            return True
        if op is p.after:
            return inputs[1] in self.read or inputs[0] not in self.raw
        if op is ordering.top_k:
            return value is node.outputs[1]
        if op is p.where:  # a mask puts a valid index in place of the others
            return not self.raw.issuperset(inputs[1:])
        if op in (p.floor_mod, p.bitwise_and, p.minimum, p.maximum):
            return value.dtype in INTEGERS and value.bounds[0] >= 0 and self._is_capped(node)
        return op.moves is not None and self.raw.isdisjoint(inputs[op.moves])

    def _is_capped(self, node: Node) -> bool:
        if node.primitive is not p.maximum:
            return not self.raw.issuperset(node.inputs)
        inner = [x.node for x in node.inputs if x in self.raw]
        return all(each and each.primitive is p.minimum and self._is_capped(each) for each in inner)


def verify_indices(graph: Graph) -> None:
    """No gather or scatter takes indices from a request that are neither proven to be in range nor checked."""
    raw = _Provenance(graph).raw
    for node in graph.walk():
        is_raw = node.primitive is joined.embed and node.inputs[0] in raw
        if is_raw and not node.inputs[0].within(0, node.attrs["table"].rows.shape[0] - 1):
            raise _fail(node, "its positions are neither proven to be in range nor checked")
        if node.primitive in _BY_INDEX and (indices := node.inputs[1]) in raw and not node.inputs[0].is_empty:
            shape = node.inputs[0].shape
            length = None if shape is None else shape[node.attrs.get("axis", 0)]
            below = indices.bounds[1] < length if isinstance(length, int) else length and indices.below is length
            if not (indices.is_empty or (indices.bounds[0] >= 0 and below)):
                raise _fail(node, "its indices are neither proven to be in range nor checked")


def verify(graph: Graph) -> None:
    """Values are computed before they are read, and types, shapes and facts fit together."""
    _verify_structure(graph, set())
