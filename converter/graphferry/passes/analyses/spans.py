"""Follow a tensor's rows through the nodes that treat each of them by itself.

Such a node can run on any choice of the rows, at the same rank: on a few that are read, or on one of many copies.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from graphferry.ir import Dim, Node, Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.primitives import reductions
from graphferry.ir.primitives.joined import embed
from graphferry.ir.primitives.layout import as_dims, leftover
from graphferry.ir.primitives.prelu import prelu
from graphferry.ir.primitives.products import matmul

# For each axis of a result, the axis of one operand that runs along with it, if there is one.
AxisMap: TypeAlias = list[int | None]


class Span(NamedTuple):
    """Where the rows lie: the axes from `start` to before `stop` hold `outer * length * inner` places together.

    A reshape is what spreads the rows over several axes, or merges them with `outer` and `inner`.
    With other rows, the last of those axes has the new size, and the others have the size 1.
    """

    start: int
    stop: int
    length: Dim
    outer: Dim = 1
    inner: Dim = 1
    batch: Dim | None = None  # the tensor's leading size, if each of its entries has its own choice of rows

    @property
    def axes(self) -> range:
        return range(self.start, self.stop)

    @property
    def is_merged(self) -> bool:
        return (self.outer, self.inner) != (1, 1)


def _aligned(x: Value, rank: int) -> AxisMap:
    return [*[None] * (rank - x.rank), *range(x.rank)]


def _without(rank: int, axes: Sequence[int]) -> AxisMap:
    return [axis for axis in range(rank) if axis not in axes]


def _but(rank: int, axes: Sequence[int]) -> AxisMap:
    return [None if axis in axes else axis for axis in range(rank)]


def _gather_maps(node: Node) -> list[AxisMap]:
    (table, indices), axis, batch = node.inputs, node.attrs["axis"], node.attrs["batch_dims"]
    picked, later = range(batch, indices.rank), range(axis + 1, table.rank)
    return [
        [*range(axis), *[None] * len(picked), *later],
        [*range(batch), *[None] * (axis - batch), *picked, *[None] * len(later)],
    ]


def _axis_maps(node: Node) -> list[AxisMap]:
    """For the first operands. The node mixes its rows along any axis that none of them runs along."""
    op, first, attrs, rank = node.primitive, node.inputs[0], node.attrs, node.outputs[0].rank
    if op is prelu:  # its slopes must stay constant
        return [_but(rank, [axis for axis, dim in enumerate(node.inputs[1].dims) if dim != 1])]
    if op.elementwise:
        return [_aligned(x, rank) for x in node.inputs]
    if op is matmul:
        left, right = (_aligned(x, rank) for x in node.inputs)
        left[-1] = right[-2] = None
        return [left, right]
    if op in (reductions.softmax, reductions.log_softmax, reductions.layer_norm):
        return [_but(rank, [rank - 1])]
    if op in (p.reduce, reductions.mean):
        return [_but(rank, attrs["axes"]) if attrs["keepdims"] else _without(first.rank, attrs["axes"])]
    if op is reductions.arg_extreme:
        return [_without(first.rank, [attrs["axis"]])]
    if op in (p.concat, p.cumsum):
        return [_but(rank, [attrs["axis"]])] * len(node.inputs)
    if op is p.slice_:
        return [_but(rank, attrs["axes"])]
    if op is p.transpose:
        return [list(attrs["perm"])]
    if op is p.squeeze:
        return [_without(first.rank, attrs["axes"])]
    if op is p.unsqueeze:
        axes = iter(range(first.rank))
        return [[None if axis in attrs["axes"] else next(axes) for axis in range(rank)]]
    if op is p.broadcast_to:
        return [_aligned(first, rank)]
    if op is embed:
        return [_but(rank, [rank - 1])]
    return _gather_maps(node) if op is p.gather else []


def _is_plain(node: Node) -> bool:
    """Whether its shapes can be reasoned about."""
    has_ranks = all(x.shape is not None and not x.is_empty for x in (*node.inputs, *node.outputs))
    return has_ranks and len(node.outputs) == 1 and bool(node.inputs)


def _reshaped(span: Span, dims: Sequence[Dim], new_dims: Sequence[Dim]) -> Span | None:
    """The same rows under another shape. They are found by the number of elements from one row to the next."""
    stride = [span.inner, *dims[span.stop :]]
    stop = next(axis for axis in range(len(new_dims) + 1) if leftover(stride, new_dims[axis:]) is not None)
    inner = leftover(stride, new_dims[stop:])
    if inner is None:
        return None
    outers = {start: leftover(new_dims[start:stop], [span.length, inner]) for start in reversed(range(stop))}
    if stop == 1 and outers[0] is None and shapes.static(stride):
        outers[0] = shapes.product([*dims[: span.start], span.outer])  # whatever its symbol, the one axis holds them
    start, outer = next(((start, outer) for start, outer in outers.items() if outer is not None), (0, None))
    if outer is None or not (isinstance(outer, int) or isinstance(inner, int)):
        return None  # one of the two is worked out from the merged size
    if span.batch is None:
        return Span(start, stop, span.length, outer, inner)
    batch = new_dims[0] if start else outer
    # If nothing else comes before the rows on either side, the two batches are equal under any symbols.
    before, new_before = shapes.product([*dims[: span.start], span.outer]), shapes.product([*new_dims[:start], outer])
    has_batch = batch == span.batch or (before, new_before) == (span.batch, batch)
    return Span(start, stop, span.length, outer, inner, batch) if has_batch else None


def _can_resize(node: Node, span: Span, source: Span | None) -> bool:
    """Whether `with_other_rows` can write the sizes. A -1 must not come to stand beside a size that may be 0."""
    dims, sizes = node.outputs[0].dims, as_dims(node.inputs[1]) or []
    others = [axis for axis in range(len(dims)) if axis not in span.axes]
    if not (isinstance(span.outer, int) and isinstance(span.inner, int)):
        return node.primitive is p.reshape and all(isinstance(dims[axis], int) for axis in others)
    left_open = [dims[axis] for axis in others if sizes[axis] == -1 and not isinstance(dims[axis], int)]
    return all(source is not None and _axis_outside(node.inputs[0], source, dim) is not None for dim in left_open)


def _axis_outside(x: Value, span: Span, dim: Dim) -> int | None:
    return next((axis for axis in range(x.rank) if x.dims[axis] == dim and axis not in span.axes), None)


def operand_spans(node: Node, span: Span) -> dict[int, Span] | None:
    """Where the rows of the result lie in the operands, by position. An operand that is the same for all is left out.

    None if the node mixes the rows, or if an operand's length is not known to be theirs: it might be broadcast.
    """
    if not _is_plain(node):
        return None
    dims = node.outputs[0].dims
    if node.primitive is p.reshape:
        source = _reshaped(span, dims, node.inputs[0].dims)
        return {0: source} if source is not None and _can_resize(node, span, source) else None
    found: dict[int, Span] = {}
    for position, (x, axis_map) in enumerate(zip(node.inputs, _axis_maps(node), strict=False)):
        axes = axis_map[span.start : span.stop]
        if all(axis is None or x.dims[axis] == 1 for axis in axes):
            continue
        if (start := axes[0]) is None or axes != list(range(start, stop := start + len(axes))):
            return None
        keeps_batch = axis_map[0] == 0 and x.dims[0] == dims[0]
        if x.dims[start:stop] != dims[span.start : span.stop] or (span.batch is not None and not keeps_batch):
            return None
        found[position] = span._replace(start=start, stop=stop)
    if node.primitive is p.broadcast_to:
        return found if _can_resize(node, span, None) else None
    return found or None


def result_span(node: Node, position: int, span: Span) -> Span | None:
    """Where the rows of one operand would lie in the result. `operand_spans` tells whether they stay apart."""
    if not _is_plain(node):
        return None
    if node.primitive is p.reshape:
        return None if position else _reshaped(span, node.inputs[0].dims, node.outputs[0].dims)
    axis_maps = _axis_maps(node)
    if position >= len(axis_maps) or span.start not in axis_maps[position]:
        return None
    start = axis_maps[position].index(span.start)
    return span._replace(start=start, stop=start + len(span.axes))


def with_other_rows(node: Node, span: Span, inputs: Sequence[Value], count: Value) -> Value:
    """The node on operands that have `count` rows."""
    if node.primitive not in (p.reshape, p.broadcast_to):
        result: Value = node.primitive(*inputs, **node.attrs)
        return result
    (x, given), dims = inputs, node.outputs[0].dims
    source = (operand_spans(node, span) or {}).get(0)
    sizes: list[Value | int] = []
    for axis, (dim, size) in enumerate(zip(dims, as_dims(node.inputs[1]) or (), strict=True)):
        if axis == span.stop - 1:
            factor = shapes.product([span.outer, span.inner])
            sizes.append(count * factor if isinstance(factor, int) else -1)
        elif axis in span.axes:
            sizes.append(1)
        elif isinstance(dim, int):
            sizes.append(dim)
        elif size == -1 and source is not None:
            sizes.append(p.dim(x, _axis_outside(node.inputs[0], source, dim) or 0))
        else:
            sizes.append(p.gather(given, axis))
    return p.reshape(x, sizes) if node.primitive is p.reshape else p.broadcast_to(x, sizes)


def unmerged(x: Value, span: Span, length: Value, outer: Value | None = None) -> Value:
    """With three axes in place of the span's: the outer one, that of its `length` rows, and the inner one."""
    places = p.product(p.dims(x, span.start, span.stop))

    def factor(dim: Dim, other: Dim) -> Value | int:
        if isinstance(dim, int):
            return dim
        assert isinstance(other, int)
        return places // p.maximum(length * other, 1)

    sizes = [factor(span.outer, span.inner) if outer is None else outer, length, factor(span.inner, span.outer)]
    return p.reshape(x, [p.dims(x, 0, span.start), *sizes, p.dims(x, span.stop)])


def merged(x: Value, span: Span, sizes: Sequence[Value | int]) -> Value:
    """The way back from `unmerged`, with these sizes for the span's axes."""
    return p.reshape(x, [p.dims(x, 0, span.start), *sizes, p.dims(x, span.start + 3)])
