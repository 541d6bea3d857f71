"""Sum long axes in blocks. The runtimes add term after term, so that 4,000,000 times 0.1 is off by up to 4%.

TensorFlow does the same down the rows of a matrix, and there the runtimes' results are its own.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Collection, Sequence
from typing import Any

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.composites.scans import around
from graphferry.ir.dtypes import FLOAT32, INT32, DType
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives import reductions
from graphferry.ir.primitives.products import matmul
from graphferry.ir.primitives.rearranging import pad
from graphferry.ir.primitives.reductions import Reduction
from graphferry.passes.analyses.layers import layer_behind
from graphferry.passes.matching import operands
from graphferry.passes.rewriter import Rewriter
from graphferry.targets.common.images import has_pixels
from graphferry.targets.common.opaque import opaque

_LONGEST_SUM = 2**13  # so many like terms keep four digits
_LONGEST_ROW = 2**18  # likewise for a softmax or a layer norm, whose kernels keep several partial sums
_ROW_KERNELS = (reductions.softmax, reductions.log_softmax, reductions.layer_norm)


def _most_terms(x: Value, axes: Sequence[int] | None) -> float:
    if x.shape is None:
        return math.inf
    dims = x.shape if axes is None else [x.shape[axis] for axis in axes]
    return math.prod(dim if isinstance(dim, int) else dim.largest or math.inf for dim in dims)


def _along_last(x: Value, kind: Reduction) -> Value:
    """Lay the terms out as a square, and sum its rows first. The axis goes."""
    length, last = p.dim(x, -1), x.rank - 1
    side = p.cast(f.sqrt(p.cast(length, FLOAT32)) + 1.5, INT32)
    missing = side * side - p.cast(length, INT32)  # right even if both have wrapped
    padded = pad(x, [*[0] * (2 * last + 1), missing], p.constant(reductions.identity_of(kind, x.dtype), x.dtype))
    rows = p.reduce(p.reshape(padded, [p.dims(x, 0, last), side, side]), kind=kind, axes=[last + 1])
    return p.reduce(opaque(rows), kind=kind, axes=[last])  # OpenVINO merges reductions in a row


def _in_blocks(x: Value, *, kind: Reduction, axes: Sequence[int] | None, keepdims: bool) -> Value:
    if axes is None:
        return p.reshape(_along_last(p.flatten(x), kind), p.full([p.rank(x)], 1) if keepdims else [])
    if x.shape is None:
        for axis in reversed(axes):
            place = p.wrap_negative(p.as_size(axis), p.rank(x))
            total = _along_last(p.transpose(around(x, place), perm=[0, 2, 1]), kind)
            x = p.reshape(total, [p.dims(x, 0, place), 1, p.dims(x, place + 1)])
        return x if keepdims else p.squeeze(x, axes=axes)
    axes = [axis % x.rank for axis in axes]
    if all(_most_terms(x, [axis]) <= _LONGEST_SUM for axis in axes):
        for axis in reversed(axes):
            x = opaque(p.reduce(x, kind=kind, axes=[axis], keepdims=keepdims))
        return x
    kept = [axis for axis in range(x.rank) if axis not in axes]
    total = _along_last(_merged_at_the_end(p.transpose(x, perm=[*kept, *axes]), len(kept)), kind)
    return p.unsqueeze(total, axes=axes) if keepdims else total


def _merged_at_the_end(x: Value, kept: int) -> Value:
    return x if x.rank == kept + 1 else p.reshape(x, [p.dims(x, 0, kept), p.product(p.dims(x, kept))])


def _count(x: Value, axes: Sequence[int] | None) -> Value:
    """Of the terms. It is a float, which cannot overflow."""
    if axes is None:
        return p.product(p.cast(p.shape_of(x), x.dtype))
    return functools.reduce(operator.mul, (p.cast(p.dim(x, axis), x.dtype) for axis in axes))


def _mean(x: Value, *, axes: Sequence[int], keepdims: bool) -> Value:
    return _in_blocks(x, kind="sum", axes=axes, keepdims=keepdims) / _count(x, axes)


def _exponentials(x: Value) -> tuple[Value, Value]:
    """The row less its maximum, and the sum of the exponentials of that."""
    shifted = x - p.reduce(x, kind="max", axes=[-1], keepdims=True)
    return shifted, _in_blocks(f.exp(shifted), kind="sum", axes=[-1], keepdims=True)


def _softmax(x: Value) -> Value:
    shifted, total = _exponentials(x)
    return f.exp(shifted) / total


def _log_softmax(x: Value) -> Value:
    shifted, total = _exponentials(x)
    return shifted - f.log(total)


def _layer_norm(x: Value, scale: Value, bias: Value, *, epsilon: float) -> Value:
    centred = x - _mean(x, axes=[x.rank - 1], keepdims=True)
    return centred / f.sqrt(_mean(centred * centred, axes=[x.rank - 1], keepdims=True) + epsilon) * scale + bias


_BLOCKED: dict[object, Callable[..., Value]] = {
    p.reduce: _in_blocks,
    reductions.mean: _mean,
    reductions.softmax: _softmax,
    reductions.log_softmax: _log_softmax,
    reductions.layer_norm: _layer_norm,
}


def _axes_and_limit(node: Node) -> tuple[Sequence[int] | None, int]:
    return ([-1], _LONGEST_ROW) if node.primitive in _ROW_KERNELS else (node.attrs["axes"], _LONGEST_SUM)


def _runs_down_rows(x: Value, axes: Sequence[int] | None) -> bool:
    if x.shape is None or axes is None or list(axes) != list(range(len(axes))):
        return False
    return any(isinstance(dim, int) and dim > 1 for dim in x.dims[len(axes) :])


def _is_attention(x: Value) -> bool:
    """Scores of each position with each other one. With rows past the limit, they would not fit in any memory."""
    is_square = x.shape is not None and x.rank > 2 and not any(isinstance(dim, int) for dim in x.dims[-2:])
    return is_square and layer_behind(x) is matmul


def _may_be_long(node: Node, types: Collection[DType]) -> bool:
    if node.primitive not in _BLOCKED or node.attrs.get("kind", "sum") not in ("sum", "prod"):
        return False
    x, (axes, limit) = node.inputs[0], _axes_and_limit(node)
    if x.dtype not in types or x.is_empty or _most_terms(x, axes) <= limit:
        return False
    return not (_is_attention(x) if node.primitive in _ROW_KERNELS else _runs_down_rows(x, axes))


def _pools_planes(node: Node) -> bool:
    """A global pooling. TensorFlow adds its pixels in turn, with four partial sums at most, so it needs no branch."""
    x = node.inputs[0]
    if node.primitive is not reductions.mean or not has_pixels(x) or x.dims[1] == 1:
        return False
    return tuple(node.attrs["axes"]) == tuple(range(2, x.rank)) and sum(dim != 1 for dim in x.dims[2:]) > 1


def mean_row_by_row(x: Value, *, axes: Sequence[int], keepdims: bool) -> Value:
    rows = reductions.mean(x, axes=axes[-1:], keepdims=True)
    # OpenVINO merges two means that both keep their axes. It makes the second keep them if a fixed reshape follows.
    may_be_merged = keepdims or isinstance(x.dims[0], int)
    return reductions.mean(opaque(rows) if may_be_merged else rows, axes=axes, keepdims=keepdims)


class _BlockedSums(Rewriter):
    def __init__(self, long: set[Node], pool: Callable[..., Value]) -> None:
        super().__init__()
        self.long, self.pool = long, pool

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        if node not in self.long:
            return super().visit(node, inputs)
        x, (axes, limit), blocked = inputs[0], _axes_and_limit(node), _BLOCKED[node.primitive]
        if x.shape is None:
            return blocked(*inputs, **node.attrs)  # OpenVINO's branches need a rank
        is_long = _count(x, axes) > limit
        if is_long.const is not None:
            return blocked(*inputs, **node.attrs)
        if _pools_planes(node):
            return self.pool(x, **node.attrs)
        # It is computed outside the branch, where it can be fused and its operand need not be copied.
        usual = super().visit(node, inputs)
        (result,) = p.cond(is_long, lambda: [blocked(*inputs, **node.attrs)], lambda: [usual])
        if result.node is not None and result.node.primitive is p.branch:
            result.shape = usual.shape  # both branches give it, but do not say so in the same terms
        return result


def _counts_for_limits(graph: Graph) -> set[Node]:
    """Sums of integers that are taken in floats, only to see that they are far from overflowing."""
    read: set[Value] = set(graph.results)
    for node in reversed(nodes := list(graph.walk())):
        is_limit = node.primitive is p.enforce or (node.primitive is p.less and node.outputs[0] not in read)
        if not is_limit:
            read.update(node.inputs, *(subgraph.results for subgraph in node.subgraphs))
    return {node for node in nodes if node.outputs[0] not in read and operands(node.inputs[0], p.convert)}


def block_long_sums(graph: Graph, types: Collection[DType], pool: Callable[..., Value]) -> Graph:
    """`types` are those that the target computes in float32. Where a length is open, a branch decides.

    `pool` writes the mean over an image of open size, in a form that drifts no more than TensorFlow's.
    """
    long = {node for node in graph.walk() if _may_be_long(node, types)}
    long -= _counts_for_limits(graph) if long else set()
    return _BlockedSums(long, pool).run(graph) if long else graph
