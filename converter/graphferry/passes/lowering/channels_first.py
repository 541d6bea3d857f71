"""Give image ports their channels first, on request. The layout pass then cancels the transposes that this adds."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import Any

from graphferry.ir import Graph, Node, Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.builder import parameter
from graphferry.ir.primitives.products import matmul
from graphferry.ir.primitives.spatial import channels_first, channels_last
from graphferry.passes.matching import operands
from graphferry.passes.rewriter import Rewriter, Rewritten


class _MovedPorts(Rewriter):
    def __init__(self, inputs: Collection[int], outputs: Collection[int]) -> None:
        super().__init__()
        self.inputs, self.outputs = inputs, outputs

    def enter(self, position: int, old: Value) -> tuple[Value, Rewritten]:
        if position not in self.inputs:
            return super().enter(position, old)
        batch, *pixels, channels = old.dims
        port = parameter(old.dtype, [batch, channels, *pixels], old.origin)
        return port, channels_last(port)

    def leave(self, position: int, old: Value, new: Rewritten) -> Value:
        result = super().leave(position, old, new)
        return channels_first(result, old.rank) if position in self.outputs else result


def move_channels(graph: Graph, *, inputs: Collection[int], outputs: Collection[int]) -> Graph:
    """`inputs` and `outputs` are the positions of the ports."""
    return _MovedPorts(inputs, outputs).run(graph)


class _FlattenedAsItIs(Rewriter):
    def visit(self, node: Node, inputs: list[Any]) -> Any:
        if node.primitive is matmul and (weights := inputs[1].const) is not None and weights.ndim == 2:
            flat = inputs[0]
            image = next(iter(operands(flat, p.reshape)), flat)
            if image.node and operands(image, p.transpose) and len(flat.shape or ()) == 2:
                (first,), perm, sizes = image.node.inputs, image.node.attrs["perm"], shapes.static(image.dims[1:])
                if perm[0] == 0 and sizes and math.prod(sizes) == flat.dims[1] == len(weights):
                    order = [*(perm.index(axis) - 1 for axis in range(1, len(perm))), len(sizes)]
                    moved = weights.reshape(*sizes, weights.shape[1]).transpose(order).reshape(weights.shape)
                    inputs = [p.reshape(first, [p.dim(first, 0), len(weights)]), p.constant(moved)]
        return super().visit(node, inputs)


def reorder_dense_weights(graph: Graph) -> Graph:
    """A dense layer on a flattened image takes its weights' rows in the image's order, in place of a transpose."""
    return _FlattenedAsItIs().run(graph)
