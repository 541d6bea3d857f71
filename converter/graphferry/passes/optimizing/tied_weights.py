"""Store a table once when the model both gathers from it and multiplies by its transpose."""

from __future__ import annotations

from typing import Any

from graphferry.ir import Array, Graph, Node, Value
from graphferry.ir.builder import Spec, emit, primitive
from graphferry.ir.dtypes import FLOAT32
from graphferry.ir.primitives.products import matmul
from graphferry.passes.patterns import rebuilt, replace_nodes

_SMALLEST_TABLE = 4096


@primitive()
def transpose_at_load(matrix: Value) -> Value:
    """A transpose of weights that is never folded here. The runtimes merge it into the product."""
    return emit(transpose_at_load, [matrix], Spec(matrix.dtype, matrix.dims[::-1]))


def _memory(array: Array) -> tuple[Any, ...]:
    return array.ctypes.data, array.shape, array.strides


def share_tied_weights(graph: Graph) -> Graph:
    """A folded transpose is a view of the same memory, which is how it is found."""
    tables = {
        value: value.const
        for value in graph.values()
        if value.const is not None and value.dtype == FLOAT32 and value.rank == 2
        if value.const.size >= _SMALLEST_TABLE
    }
    stored = {_memory(array): value for value, array in tables.items() if array.flags.c_contiguous}
    views = {value: _memory(array.T) for value, array in tables.items() if not array.flags.c_contiguous}
    originals = {value: stored[memory] for value, memory in views.items() if memory in stored}

    def with_originals(node: Node, *factors: Value) -> Any:
        return rebuilt(node, *(transpose_at_load(originals[x]) if x in originals else x for x in factors))

    return replace_nodes(
        graph, lambda node: node.primitive is matmul and originals.keys() & node.inputs, with_originals
    )
