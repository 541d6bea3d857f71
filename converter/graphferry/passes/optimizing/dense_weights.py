"""Give a dense layer its weights in the order of a channels-first image."""

from __future__ import annotations

import math
from typing import Any

from graphferry.ir import Graph, Node, shapes
from graphferry.ir import primitives as p
from graphferry.ir.primitives.products import matmul
from graphferry.passes.matching import operands
from graphferry.passes.rewriter import Rewriter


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
