"""The nodes that read some rows of a tensor, and how the same rows are taken from another."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from graphferry.ir import Dim, Node, Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.primitives.layout import as_dims
from graphferry.passes.analyses.spans import Span, merged, unmerged
from graphferry.passes.matching import operands

_LONG = 1000  # a length on which a slice with constant bounds shows what share it keeps


class Pick(NamedTuple):
    """`node` reads `picked` rows of `source`, which is its operand, or lies behind a reshape that flattens it."""

    node: Node
    source: Value
    span: Span
    picked: Dim | None
    may_exceed: bool  # a request can ask for as many rows as there are, or for more

    @property
    def batch_dims(self) -> int:
        return int(self.span.batch is not None)

    @property
    def flat_sizes(self) -> Value | None:
        """Those of the reshape between the source and the node."""
        table = self.node.inputs[0]
        return None if table is self.source else operands(table, p.reshape)[1]


def _slice_pick(node: Node) -> Pick | None:
    """Along the first axis of which it may keep a small share."""
    x, starts, stops = node.inputs
    for place, (axis, step) in enumerate(zip(node.attrs["axes"], node.attrs["steps"], strict=True)):
        length, kept = x.dims[axis], node.outputs[0].dims[axis]
        keeps_most = kept == length
        if starts.const is not None and stops.const is not None and not isinstance(length, int):
            keeps_most = len(range(_LONG)[starts.const[place] : stops.const[place] : step]) > _LONG // 2
        if step > 0 and not keeps_most:
            return Pick(node, x, Span(axis, axis + 1, length), kept, may_exceed=False)
    return None


def sliced(pick: Pick, x: Value, new: Callable[[Value], Value], onto: dict[int, int]) -> Value:
    """Some of the cuts of a slice, applied to `x`. `onto` gives the axis of `x` for that of each cut."""
    places = [pick.node.attrs["axes"].index(axis) for axis in onto]
    starts, stops = (p.gather(new(bounds), p.vector(places)) for bounds in pick.node.inputs[1:])
    return p.slice_(x, starts, stops, axes=list(onto.values()), steps=[pick.node.attrs["steps"][i] for i in places])


def _unflattened(table: Value, axis: int) -> tuple[Value, int] | None:
    """A gather whose slices may be empty is translated on [outer, length, inner], with a length of its own."""
    x, sizes = operands(table, p.reshape) or (None, None)
    if x is None or sizes is None or x.shape is None or axis != table.rank - 2 or (as_dims(sizes) or [])[axis]:
        return None
    around = shapes.product(table.dims[:axis]), table.dims[-1]
    for place, length in enumerate(x.dims):
        if length != 1 and (shapes.product(x.dims[:place]), shapes.product(x.dims[place + 1 :])) == around:
            return x, place
    return None


def _has_moved(indices: Value) -> bool:
    """Whether they come from `at_most_all`, whose gathers must not move in their turn."""
    return any(operands(x, p.arange) for x in operands(indices, p.where)[1:])


def _gather_pick(node: Node) -> Pick | None:
    (table, indices), axis, batch_dims = node.inputs, node.attrs["axis"], node.attrs["batch_dims"]
    if batch_dims > 1 or indices.shape is None or _has_moved(indices):
        return None
    x, axis = _unflattened(table, axis) or (table, axis)
    if batch_dims and (not axis or x.dims[0] != table.dims[0]):
        return None
    length, count = x.dims[axis], shapes.product(indices.dims[batch_dims:])
    if x is not table and not isinstance(length, int):
        count = None  # see `positions`
    is_settled = count == 1 or (isinstance(count, int) and isinstance(length, int))
    return Pick(node, x, Span(axis, axis + 1, length, batch=x.dims[0] if batch_dims else None), count, not is_settled)


def pick_of(node: Node) -> Pick | None:
    if node.primitive is not p.gather and node.primitive is not p.slice_:
        return None
    x = node.inputs[0]
    if x.node is None or x.shape is None or x.elements is not None or x.is_empty or node.outputs[0].is_empty:
        return None
    pick = _gather_pick(node) if node.primitive is p.gather else _slice_pick(node)
    return pick if pick and pick.span.length != 1 else None


def positions(pick: Pick, new: Callable[[Value], Value], length: Value) -> Value:
    """The rows that the node reads. `new` gives what stands for a value in the graph that is being built."""
    if pick.node.primitive is p.slice_:
        return sliced(pick, p.arange(length), new, {pick.span.start: 0})
    indices = new(pick.node.inputs[1])
    if pick.flat_sizes is None or isinstance(pick.span.length, int):
        return indices
    # Where the slices are empty the indices are all 0, although there may be no row.
    count = p.dim(indices, -1) * p.as_size(p.all_(new(pick.flat_sizes) > 0))
    return p.slice_(indices, [0], [count], axes=[-1])


def as_rows(indices: Value, batch_dims: int) -> Value:
    """With at most one axis after the batch."""
    if indices.rank <= batch_dims + 1:
        return indices
    return p.as_matrix(indices, 1) if batch_dims else p.flatten(indices)


def at_most_all(indices: Value, length: Value) -> tuple[Value, Value]:
    """The rows to compute, and which of those to read: the chosen ones if they are fewer, and else each row once.

    OpenVINO copies all that enters or leaves a branch, so the choice is made in the indices.
    """
    count = p.dim(indices, -1)
    are_fewer, least = count < length, p.minimum(count, length)
    chosen = p.slice_(indices, [0], [least], axes=[-1])
    computed = p.where(are_fewer, chosen, p.arange(p.cast(least, indices.dtype)))
    return computed, p.where(are_fewer, p.arange(p.cast(count, indices.dtype)), indices)


def take(x: Value, span: Span, indices: Value, length: Value) -> Value:
    """Those rows of `x`, at the same rank."""
    batch_dims = int(span.batch is not None)

    def gathered(table: Value, axis: int) -> Value:
        rows = p.gather(table, indices, axis=axis, batch_dims=batch_dims)
        return p.unsqueeze(rows, axes=[axis]) if indices.rank == batch_dims else rows

    holds_batch = batch_dims and span.start == 0
    if len(span.axes) == 1 and not span.is_merged and not holds_batch:
        return gathered(x, span.start)
    table = unmerged(x, span, length, p.dim(indices, 0) if holds_batch else None)
    rows = gathered(table, span.start + 1)
    return merged(rows, span, [*[1] * (len(span.axes) - 1), p.product(p.dims(rows, span.start, span.start + 3))])
