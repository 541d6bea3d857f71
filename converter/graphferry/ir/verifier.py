"""What every graph has to satisfy. A failure here is a fault of a translator or a pass, never of the model."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum, auto

from graphferry.ir import dtypes, shapes
from graphferry.ir import primitives as p
from graphferry.ir.conditions import proven_by, same_numbers_as
from graphferry.ir.dtypes import BOOL, INT32, INT64, INTEGERS
from graphferry.ir.graph import Graph, Node, Value
from graphferry.ir.primitives.joined import embed
from graphferry.ir.ranges.indices import Access, access_of, unproven_accesses
from graphferry.ir.ranges.provenance import Provenance, directly_requested


class InvalidIr(Exception):
    pass


class Stage(Enum):
    """What can still be read from a graph."""

    TRANSLATED = auto()
    REWRITTEN = auto()  # a pass may have given two copies of one computed size different symbols
    RESPELLED = auto()  # a target has put conditions and remainders into its own terms, so only a lost check shows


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
    operands = inputs[1:] if op is p.where else inputs
    if op.elementwise and len({x.dtype for x in operands}) > 1:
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


def _has_requested_length(table: Value, provenance: Provenance) -> bool:
    """Such as the dense form of a sparse tensor, or the rows that an earlier gather has picked."""
    node = table.node
    return node is not None and node.primitive in (p.broadcast_to, p.gather) and node.inputs[1] in provenance.requested


def _has_given_length(node: Node, graph: Graph) -> bool:
    """Whether its table's length is a number, or a size of an input."""
    shape = node.inputs[0].shape
    if node.primitive is embed or shape is None:
        return node.primitive is embed
    length = shape[node.attrs.get("axis", 0)]
    return isinstance(length, int) or any(length in (x.shape or ()) for x in graph.parameters)


def _needing_proof(graph: Graph, accesses: list[Access], stage: Stage) -> set[Value]:
    provenance = Provenance(graph)
    if stage is Stage.RESPELLED:
        copies = {each.indices for each in accesses if same_numbers_as(each.indices) in graph.parameters}
        return copies & provenance.unconfined
    direct = directly_requested(graph)
    for node, indices in accesses:
        is_renamed = stage is Stage.REWRITTEN and not _has_given_length(node, graph)
        if is_renamed or _has_requested_length(node.inputs[0], provenance):
            direct.discard(indices)
    return direct | provenance.unconfined


def verify_indices(graph: Graph, stage: Stage = Stage.TRANSLATED) -> None:
    """Indices that come straight from a request are proven to lie inside their own table.

    Others are mixed with positions that the graph makes itself, or their table is as long as a request says. They
    are proven too, or else have at least been checked or clamped; `passes.audit` tests those at run time.
    """
    accesses = [access for access in map(access_of, graph.walk()) if access]
    if not accesses:
        return
    for access in unproven_accesses(graph, _needing_proof(graph, accesses, stage)):
        raise _fail(access.node, "its indices are not proven to lie inside its table")


def verify_bounds(graph: Graph) -> None:
    """The bounds that `after` gives its result follow from its operand and its checks."""
    for node in (node for node in graph.walk() if node.primitive is p.after and not node.outputs[0].is_empty):
        (low, high), _ = proven_by(node.inputs[1], node.inputs[0])
        claimed = node.outputs[0].bounds
        if claimed[0] > low or claimed[1] < high:
            raise _fail(node, f"its checks give it the bounds {(low, high)}, and not {claimed}")


def verify(graph: Graph) -> None:
    """Values are computed before they are read, and types, shapes and facts fit together."""
    _verify_structure(graph, set())
