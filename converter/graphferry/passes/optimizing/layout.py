"""Keep the channels first from one convolution to the next.

Each convolution or pooling of an NHWC graph is translated between two transposes. This pass applies
the ops that follow to the tensor from before the second one, so that it meets the next first one and both cancel.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import current_scope
from graphferry.ir.dtypes import FLOAT32
from graphferry.ir.graph import Primitive
from graphferry.ir.primitives import rearranging, reductions, spatial
from graphferry.ir.primitives.functions import exp
from graphferry.ir.primitives.spatial import channels_first, channels_last
from graphferry.passes.matching import operands
from graphferry.passes.rewriter import Rewriter

# Takes a node and its inputs, the images among them channels first; gives its result channels first, or None.
_Rule = Callable[[Node, list[Value]], Value | None]
_Rules = dict[Primitive[..., Any], _Rule]


def _moved(axis: int, rank: int) -> int:
    """Where an axis is once the channels are first."""
    return axis if axis == 0 or rank < 3 else 1 if axis == rank - 1 else axis + 1


def _reordered(entries: Value, rank: int, rows: int = 1) -> Value:
    """A vector with `rows` entries for each axis, for the tensor with its channels first."""
    return p.gather(
        entries, p.vector([row * rank + a for row in range(rows) for a in (0, rank - 1, *range(1, rank - 1))])
    )


def _along_axes(node: Node, inputs: list[Value]) -> Value:
    rank, attrs = inputs[0].rank, dict(node.attrs)
    if "axis" in attrs:
        attrs["axis"] = _moved(attrs["axis"], rank)
    else:
        attrs["axes"] = [_moved(axis, rank) for axis in attrs["axes"]]
    result: Value = node.primitive(*inputs, **attrs)
    return result


def _dropping_axes(node: Node, inputs: list[Value]) -> Value | None:
    ends = {0, inputs[0].rank - 1} & set(node.attrs["axes"])
    in_order = node.attrs.get("keepdims") or not ends or node.outputs[0].rank < 2
    return _along_axes(node, inputs) if in_order else None


def _unsqueeze(node: Node, inputs: list[Value]) -> Value | None:
    axes = node.attrs["axes"]
    return None if {0, node.outputs[0].rank - 1} & set(axes) else p.unsqueeze(inputs[0], axes=[a + 1 for a in axes])


def _gather(node: Node, inputs: list[Value]) -> Value | None:
    """Other gathers copy whole pixels while the channels are last, which is quicker."""
    whole_planes = node.attrs["axis"] in (0, inputs[0].rank - 1) and not node.attrs["batch_dims"]
    return _along_axes(node, inputs) if whole_planes and len(inputs[1].shape or ()) == 1 else None


def _pad(node: Node, inputs: list[Value]) -> Value:
    x, widths, fill = inputs
    return rearranging.pad(x, _reordered(widths, x.rank, 2), fill)


def _broadcast(node: Node, inputs: list[Value]) -> Value | None:
    rank = inputs[0].rank
    return p.broadcast_to(inputs[0], _reordered(inputs[1], rank)) if node.outputs[0].rank == rank else None


_RULES: _Rules = {
    **dict.fromkeys((p.concat, p.slice_), _along_axes),
    **dict.fromkeys((p.reduce, reductions.mean, p.squeeze), _dropping_axes),
    p.unsqueeze: _unsqueeze,
    p.gather: _gather,
    p.broadcast_to: _broadcast,
    rearranging.pad: _pad,
    rearranging.tile: lambda node, xs: rearranging.tile(xs[0], _reordered(xs[1], xs[0].rank)),
}


def _any_gather(node: Node, inputs: list[Value]) -> Value | None:
    return _along_axes(node, inputs) if not node.attrs["batch_dims"] and len(inputs[1].shape or ()) == 1 else None


def _reshape(node: Node, inputs: list[Value]) -> Value | None:
    before, after = node.inputs[0].dims, node.outputs[0].dims
    only_pixels = len(after) > 2 and (before[0], before[-1]) == (after[0], after[-1])
    return p.reshape(inputs[0], _reordered(inputs[1], len(after))) if only_pixels else None


def _softmax(node: Node, inputs: list[Value]) -> Value | None:
    (x,) = inputs
    if x.dtype != FLOAT32 or not isinstance(x.dims[1], int) or x.is_empty:
        return None
    powers = exp(x - p.reduce(x, kind="max", axes=[1], keepdims=True))
    return powers / p.reduce(powers, kind="sum", axes=[1], keepdims=True)


# These can be slower than the transposes that they save, so they serve --channels-first only.
_ALL_RULES: _Rules = {**_RULES, p.gather: _any_gather, p.reshape: _reshape, reductions.softmax: _softmax}


def _images(node: Node, rules: _Rules) -> Sequence[Value]:
    """The inputs whose layout has to be that of the result; none if the node cannot take another layout."""
    if not node.outputs or any(value.shape is None for value in (*node.inputs, *node.outputs)):
        return ()
    if node.primitive.elementwise or node.primitive is p.concat:
        return node.inputs
    return node.inputs[:1] if node.primitive in rules else ()


def _is_flat(x: Value) -> bool:
    """Whether both layouts have the elements in the same order."""
    return x.rank < 3 or x.dims[-1] == 1 or set(x.dims[1:-1]) == {1}


def _scales_colours(x: Value) -> bool:
    """Arithmetic of an image with a constant. With a few channels last, the runtimes go pixel by pixel."""
    parts = operands(x, p.add, p.sub, p.mul, p.div)
    has_one_image = [each.shape for each in parts if each.const is None] == [x.shape]
    return has_one_image and x.rank > 3 and x.dims[-1] in (2, 3, 4) and x.dtype == FLOAT32


def _wanted_first(graph: Graph, rules: _Rules) -> set[Value]:
    """The values that lead to a convolution or a pooling through nodes that take either layout."""
    wanted = {x for x in graph.results if rules is _ALL_RULES and operands(x, p.transpose)}
    for node in reversed(list(graph.walk())):
        if node.primitive in spatial.CHANNELS_FIRST:
            wanted.add(node.inputs[0])
        elif not wanted.isdisjoint(node.outputs):
            wanted.update(node.inputs if node.primitive is p.transpose else _images(node, rules))
    return wanted


class _Layout(Rewriter):
    def __init__(self, graph: Graph, rules: _Rules) -> None:
        super().__init__()
        self.rules, self.wanted = rules, _wanted_first(graph, rules)
        self.first: dict[Value, Value] = {}  # a new channels-last value, and what it is the transpose of

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        op = node.primitive
        if op is p.shape_of and inputs[0] in self.first:
            rank = inputs[0].rank
            return p.gather(p.shape_of(self.first[inputs[0]]), p.vector([_moved(axis, rank) for axis in range(rank)]))
        if (result := self._sunk(node, inputs)) is not None:
            return self._leave(result)
        if op is p.transpose and inputs[0].shape is not None:
            x, perm = inputs[0], node.attrs["perm"]
            # At rank 3 the two are one permutation.
            if perm == (0, *range(2, x.rank), 1) and (x.rank > 3 or x not in self.first):
                return self._leave(x)
            if perm == (0, x.rank - 1, *range(1, x.rank - 1)):
                return self._enter(x, x.rank)
        return super().visit(node, inputs)

    def _leave(self, first: Value) -> Value:
        last = channels_last(first)
        if last.scope is current_scope() and last is not first:
            if _is_flat(last):
                last = self._flat(first, [0, *range(2, first.rank), 1])
            self.first[last] = first
        return last

    def _enter(self, x: Value, rank: int) -> Value:
        """`x`, as an operand of this rank, with its channels first."""
        if x.rank == rank and x in self.first:
            return self.first[x]
        if x.shape == ():
            return x
        if x.rank == rank and x.node is not None and x.node.primitive is rearranging.pad:
            # Runtimes merge a padding into the convolution that it comes right before.
            inner, *rest = x.node.inputs
            return _pad(x.node, [self._enter(inner, rank), *rest])
        if x.rank == rank and x.node is not None and _scales_colours(x):
            scaled: Value = x.node.primitive(*(self._enter(each, rank) for each in x.node.inputs))
            return scaled
        x = p.unsqueeze(x, axes=range(rank - x.rank))
        if x.const is None and _is_flat(x):
            return self._flat(x, [0, rank - 1, *range(1, rank - 1)])
        return channels_first(x, rank)

    @staticmethod
    def _flat(x: Value, perm: Sequence[int]) -> Value:
        """A transpose that moves no elements, as a reshape."""
        return p.reshape(x, p.gather(p.shape_of(x), p.vector(perm)))

    def _sunk(self, node: Node, inputs: list[Value]) -> Value | None:
        count = len(_images(node, self.rules))
        if not count or any(x.shape is None for x in inputs):
            return None
        images, rank = inputs[:count], max(x.rank for x in inputs[:count])
        if not any(x in self.first and x.rank == rank for x in images):
            return None
        # An operand that needs a transpose of its own is worth it only on the way to another convolution.
        costly = any(x not in self.first and x.const is None and x.rank > 1 and not _is_flat(x) for x in images)
        if costly and node.outputs[0] not in self.wanted:
            return None
        moved = [*(self._enter(x, rank) for x in images), *inputs[count:]]
        if not node.primitive.elementwise:
            return self.rules[node.primitive](node, moved)
        result: Value = node.primitive(*moved, **node.attrs)
        return result


def sink_transposes(graph: Graph) -> Graph:
    if not any(node.primitive in spatial.CHANNELS_FIRST for node in graph.walk()):
        return graph
    return _Layout(graph, _RULES).run(graph)


def sink_every_transpose(graph: Graph) -> Graph:
    return _Layout(graph, _ALL_RULES).run(graph)
