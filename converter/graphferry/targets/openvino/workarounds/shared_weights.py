"""OpenVINO caches a matrix's packed form by its address, and forgets whether it was transposed.

A file stores equal bytes once, so a table that is also multiplied by as it is gets its transpose stored too.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from graphferry.ir import Graph, Node
from graphferry.ir import primitives as p
from graphferry.ir.primitives.products import matmul
from graphferry.passes.lowering.half_weights import decompress, stored
from graphferry.passes.optimizing.tied_weights import transpose_at_load
from graphferry.passes.rewriter import Rewriter


class _Untied(Rewriter):
    def __init__(self, transposes: set[Node]) -> None:
        super().__init__()
        self.transposes = transposes

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        if node not in self.transposes:
            return super().visit(node, inputs)
        copy = p.transpose(p.constant(stored(inputs[0])), perm=[1, 0])
        return copy if copy.dtype == inputs[0].dtype else decompress(copy)


def untie_multiplied_weights(graph: Graph) -> Graph:
    factors = {x for node in graph.walk() if node.primitive is matmul for x in node.inputs}
    plain = [array for x in factors if (array := stored(x)) is not None]
    transposes = {
        node
        for node in graph.walk()
        if node.primitive is transpose_at_load and (table := stored(node.inputs[0])) is not None
        if any(array.size == table.size and np.array_equal(array.ravel(), table.ravel(), True) for array in plain)
    }
    return _Untied(transposes).run(graph) if transposes else graph
