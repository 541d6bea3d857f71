"""Which operators onnxruntime must not give to CUDA, and how it is told.

Needed for: onnxruntime 1.32 on CUDA
Test: tests/runtime_faults/test_cuda.py
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path

import onnx
from onnx import TensorProto

from graphferry.targets.onnx.gpus.cuda_forms import (
    alias_captures,
    alias_for,
    copy_results_that_are_read,
    squeeze_after_reducing,
)
from graphferry.targets.onnx.gpus.marks import marked
from graphferry.targets.onnx.gpus.orders import depends_on_order
from graphferry.targets.onnx.graphs import (
    FLOATS,
    graphs_in,
    inferred_graphs,
    integers,
    set_nodes,
    step,
    subgraphs_of,
    tensor_types,
    tensors_read,
)

DISABLED_OPTIMIZERS = [
    "SimplifiedLayerNormFusion",  # it takes in a cast of integers, and then does not load
    "EliminateIdentity",  # these two would undo the copies around branches
    "CommonSubexpressionElimination",
]
_WRONG_FOR_TYPES = {
    "Sign": FLOATS,  # that of NaN is 0
    "ReduceMax": FLOATS,  # infinities become finite
    "ReduceMin": FLOATS,
    "Softmax": (TensorProto.DOUBLE,),  # it keeps the digits of float32
    "LogSoftmax": (TensorProto.DOUBLE,),
}
_MAKE_LARGE_TENSORS = ("Expand", "ConstantOfShape", "Tile")
_SMALL = 100  # elements of a constant that does not draw an operator to the GPU


def _is_wrong_on_cuda(node: onnx.NodeProto, types: dict[str, int]) -> bool:
    # Some kernels take strings and then crash, and so may a branch or loop that reads any.
    if any(types.get(name) == TensorProto.STRING for name in (*tensors_read(node), *node.output)):
        return True
    if node.op_type == "Compress" or depends_on_order(node, types):  # the first fails on no elements
        return True
    return node.op_type in _WRONG_FOR_TYPES and types.get(node.input[0]) in _WRONG_FOR_TYPES[node.op_type]


def _measured_on_the_cpu(graph: onnx.GraphProto, node: onnx.NodeProto) -> Iterator[onnx.NodeProto]:
    """A Shape or Size of a tensor on the GPU. Only an empty tensor with the same axes is copied."""
    (x,), (result,) = node.input, node.output
    zero, one, end = (integers(graph, f"{result}/{number}", [number]) for number in (0, 1, 2**31))
    yield marked("gpu", step("Unsqueeze", [x, zero], f"{result}/row"))
    yield marked("gpu", step("Slice", [f"{result}/row", zero, zero], f"{result}/empty"))
    yield marked("cpu", step("Shape", [f"{result}/empty"], f"{result}/sizes"))
    if node.op_type == "Shape":
        yield marked("cpu", step("Slice", [f"{result}/sizes", one, end], result))
    else:
        yield marked("cpu", step("Slice", [f"{result}/sizes", one, end], f"{result}/shape"))
        yield marked("cpu", step("ReduceProd", [f"{result}/shape"], f"{result}/product"))
        yield marked("cpu", step("Squeeze", [f"{result}/product"], result))


class _Placement:
    """onnxruntime crashes if it follows a GPU's Shape to an operator that is marked for the CPU.

    So all shapes are taken on the CPU, and what is computed from the CPU's tensors alone is marked for it here.
    """

    def __init__(self, model: onnx.ModelProto, types: dict[str, int]) -> None:
        self.types, self.on_cpu = types, set[str]()
        self.inputs = {port.name for port in model.graph.input}
        constants = (tensor for graph in graphs_in(model.graph) for tensor in graph.initializer)
        self.small = {tensor.name for tensor in constants if math.prod(tensor.dims) <= _SMALL}

    def _is_for_the_cpu(self, node: onnx.NodeProto) -> bool:
        if _is_wrong_on_cuda(node, self.types):
            return True
        if node.op_type in ("Shape", "Size") and node.input[0] in self.inputs:
            return True
        stays = not subgraphs_of(node) and node.op_type not in _MAKE_LARGE_TENSORS
        return stays and all(name in self.on_cpu or name in self.small for name in node.input if name)

    def mark(self, graph: onnx.GraphProto) -> None:
        nodes = []
        wrong = (node for node in graph.node if subgraphs_of(node) and _is_wrong_on_cuda(node, self.types))
        aliases = tuple(alias_for(node, "") for node in wrong)
        for node in graph.node:
            if node.output[0].startswith(aliases) or self._is_for_the_cpu(node):
                # The inside of a branch or loop follows. On the GPU it would not wait for the work around it.
                nodes.append(marked("cpu", node))
                self.on_cpu.update(node.output)
            elif node.op_type in ("Shape", "Size"):
                nodes += _measured_on_the_cpu(graph, node)
                self.on_cpu.update(node.output)
            else:
                for subgraph in subgraphs_of(node):
                    self.mark(subgraph)
                nodes.append(marked("gpu", node))
        set_nodes(graph, nodes)


def for_cuda(file: Path) -> bytes:
    """The model, to be loaded without DISABLED_OPTIMIZERS. Another converter's is left as it is."""
    model = onnx.load(file, load_external_data=False)
    if model.producer_name == "graphferry":
        constants = {tensor.name for graph in graphs_in(model.graph) for tensor in graph.initializer}
        for graph in reversed(list(graphs_in(model.graph))):  # the inner ones first, as their nodes are copied
            squeeze_after_reducing(graph)
            alias_captures(graph, constants)
            if graph is not model.graph:
                copy_results_that_are_read(graph)
        types = tensor_types(inferred_graphs(model))
        if any(_is_wrong_on_cuda(node, types) for graph in graphs_in(model.graph) for node in graph.node):
            _Placement(model, types).mark(model.graph)
    return bytes(model.SerializeToString())
