"""Multiply a stack of rows by a matrix without flattening it first, as tf.tensordot does.

With no reshape after the product, the runtimes can fuse the bias and the activation into it.
"""

from __future__ import annotations

from collections import Counter
from typing import Any

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives.products import matmul
from graphferry.passes.rewriter import Rewriter


def _flattened_product(node: Node) -> Node | None:
    """The product of two matrices, the first a reshaped tensor, whose rows this node spreads over several axes."""
    if node.primitive is not p.reshape or (product := node.inputs[0].node) is None or product.primitive is not matmul:
        return None
    (rows, matrix), shape = product.inputs, node.outputs[0].shape
    if rows.node is None or rows.node.primitive is not p.reshape or rows.shape is None or matrix.shape is None:
        return None
    fixed = rows.rank == matrix.rank == 2 and all(isinstance(size, int) and size > 0 for size in matrix.shape)
    return product if fixed and shape and len(shape) > 2 and shape[-1] == matrix.shape[1] else None


class _Unflatten(Rewriter):
    def __init__(self, products: dict[Node, Node]) -> None:
        super().__init__()
        self.products = products

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        if node not in self.products:
            return super().visit(node, inputs)
        rows, matrix = map(self.plain, self.products[node].inputs)
        return matmul(p.reshape(rows, [p.slice_(inputs[1], [0], [-1]), p.dim(matrix, 0)]), matrix)


def unflatten_products(graph: Graph) -> Graph:
    found = {node: product for node in graph.walk() if (product := _flattened_product(node))}
    if not found:
        return graph
    uses: Counter[Value] = Counter(graph.values())
    return _Unflatten({node: product for node, product in found.items() if uses[product.outputs[0]] == 1}).run(graph)
