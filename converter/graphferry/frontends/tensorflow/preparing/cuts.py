"""Where a graph can be cut: at a plain tensor that every run computes once."""

from __future__ import annotations

from collections.abc import Iterable

from graphferry.frontends.tensorflow.preparing.v1_frames import inner_nodes
from graphferry.frontends.tensorflow.reading import schema, tensors
from graphferry.frontends.tensorflow.reading.graph import SourceGraph, Tensor
from graphferry.support.errors import InputError

_MAKES_A_FLOW = ("TensorArrayWriteV3", "TensorArrayScatterV3", "TensorArraySplitV3")


def _flows(graph: SourceGraph) -> set[Tensor]:
    """The float32 scalars that order the uses of a TensorArray, and stand for its contents."""
    found = set()
    for node in graph.nodes.values():
        if node.op.startswith("TensorArray"):
            found.update([Tensor(node.name, 1)] if node.op == "TensorArrayV3" else [])
            found.update([Tensor(node.name)] if node.op in _MAKES_A_FLOW else [])
            for tensor in node.inputs[1:][-1:]:
                found.update([tensor, graph.producer(tensor)])
    return found


class Cuts:
    def __init__(self, graph: SourceGraph) -> None:
        self._graph, self._inner, self._flows = graph, inner_nodes(graph) | graph.rebuilt, _flows(graph)

    def _is_flow(self, tensor: Tensor) -> bool:
        return tensor in self._flows or self._graph.producer(tensor) in self._flows

    def allows(self, tensor: Tensor) -> bool:
        code = self._graph.type_code(tensor)
        is_plain = tensors.tensor_type(code) is not None and not schema.is_reference(code)
        return is_plain and tensor.node not in self._inner and not self._is_flow(tensor)

    def check(self, places: Iterable[Tensor]) -> None:
        for tensor in places:
            if tensor.node in self._inner:
                cause = "this lies inside a TensorFlow 1 branch or loop, where a graph cannot be cut."
                raise InputError(cause, tensor.node, "cut before it, or at the Merge or Exit that ends it")
            if self._is_flow(tensor):
                cause = "this is the flow of a TensorArray, which holds no data, so the graph cannot be cut here."
                raise InputError(cause, tensor.node, "cut where the array is stacked, or before it is unstacked")
