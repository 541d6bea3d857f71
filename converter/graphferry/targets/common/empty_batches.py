"""For a runtime that pools or convolves no batch of 0: it gets one image, which is dropped afterwards.

That costs a copy at each end. So the image is added before the first convolution that leads to a
pooling, where the tensor is small, and is kept until the last pooling is past.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from graphferry.ir import Graph, Node, Value, dtypes, shapes
from graphferry.ir import primitives as p
from graphferry.ir.builder import elements_of
from graphferry.ir.primitives import rearranging, reductions, spatial
from graphferry.passes.rewriter import Rewriter


def _batched_inputs(node: Node) -> Sequence[int]:
    """The positions of the inputs that have the result's batch, if the node treats each image by itself."""
    op, attrs = node.primitive, node.attrs
    if op in spatial.CHANNELS_FIRST:
        return [0]
    if len(node.outputs) != 1 or node.outputs[0].dtype not in dtypes.FLOATS or not (result := node.outputs[0].shape):
        return []
    if any(x.shape is None for x in node.inputs):
        return []
    if op.elementwise:
        positions = [i for i, x in enumerate(node.inputs) if x.rank == len(result) and x.dims[0] != 1]
        return positions if all(node.inputs[i].dims[0] is result[0] for i in positions) else []
    if op is p.concat and attrs["axis"] and all(x.dims[0] is result[0] for x in node.inputs):
        return range(len(node.inputs))
    if op is rearranging.pad and (widths := elements_of(node.inputs[1])) is not None:
        return [0] if list(widths[:: len(result)]) == [0, 0] else []
    along_axes = op in (p.slice_, p.squeeze, p.unsqueeze, p.reduce, reductions.mean)
    return [0] if along_axes and 0 not in attrs["axes"] else []


class _FillBatch(Rewriter):
    def __init__(self, pools: Sequence[Node], graph: Graph) -> None:
        super().__init__()
        self.pooled = {pool.outputs[0] for pool in pools}  # and the values that lead to one, image by image
        for node in reversed(list(graph.walk())):
            if not self.pooled.isdisjoint(node.outputs):
                self.pooled.update(node.inputs[i] for i in _batched_inputs(node))
        self.filled: dict[Value, tuple[Value, Value]] = {}  # a new value: itself with an image, and its own batch

    def _fill(self, x: Value) -> tuple[Value, Value]:
        if x in self.filled:
            return self.filled[x]
        if x.node is not None and x.node.primitive is p.transpose and x.node.attrs["perm"][0] == 0:
            filled, batch = self._fill(x.node.inputs[0])  # a runtime merges the transpose into the layer
            return p.transpose(filled, **x.node.attrs), batch
        batch = p.dim(x, 0)
        return p.concat(x, p.zeros([1 - p.minimum(batch, 1), p.dims(x, 1)], x.dtype), axis=0), batch

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        if node.primitive is p.shape_of and inputs[0] in self.filled:
            filled, batch = self.filled[inputs[0]]
            return p.vector([batch, p.dims(filled, 1)])
        positions = () if self.pooled.isdisjoint(node.outputs) else _batched_inputs(node)
        begins = node.primitive in spatial.CHANNELS_FIRST or node.primitive is rearranging.pad
        if not any(begins or inputs[i] in self.filled for i in positions):
            return super().visit(node, inputs)
        size = inputs[positions[0]].dims[0]
        for i in positions:
            inputs[i], batch = self._fill(inputs[i])
        filled = super().visit(node, inputs)
        result = p.slice_(filled, [0], [batch])
        result.shape = (size, *filled.dims[1:])
        self.filled[result] = filled, batch
        return result


def _may_be_empty(x: Value) -> bool:
    return not shapes.conflict(x.dims[0], 0)


def fill_empty_batches(graph: Graph, needs_an_image: Callable[[Node], bool]) -> Graph:
    pools = [node for node in graph.walk() if needs_an_image(node) and _may_be_empty(node.inputs[0])]
    return _FillBatch(pools, graph).run(graph) if pools else graph
