"""OpenVINO caches a matrix's packed form by its address, and forgets whether it was transposed.

A file stores equal bytes once, so a table that is also multiplied by as it is gets its transpose stored too.

Needed for: OpenVINO 2026.5
Test: tests/runtime_faults/test_fusions.py::test_openvino_loses_the_transpose_of_a_tied_matrix
"""

from __future__ import annotations

import numpy as np

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives.products import matmul
from graphferry.ir.primitives.weights import decompress, stored
from graphferry.passes.optimizing.tied_weights import transpose_at_load
from graphferry.passes.patterns import replace_nodes


def _stored_transposed(node: Node, table: Value) -> Value:
    copy = p.transpose(p.constant(stored(table)), perm=[1, 0])
    return copy if copy.dtype == table.dtype else decompress(copy)


def untie_multiplied_weights(graph: Graph) -> Graph:
    factors = {x for node in graph.walk() if node.primitive is matmul for x in node.inputs}
    plain = [array for x in factors if (array := stored(x)) is not None]
    transposes = {
        node
        for node in graph.walk()
        if node.primitive is transpose_at_load and (table := stored(node.inputs[0])) is not None
        if any(array.size == table.size and np.array_equal(array.ravel(), table.ravel(), True) for array in plain)
    }
    return replace_nodes(graph, transposes.__contains__, _stored_transposed)
