"""Read and extend the graphs of an ONNX model."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import onnx
from onnx import TensorProto, helper

FLOATS = (TensorProto.FLOAT16, TensorProto.BFLOAT16, TensorProto.FLOAT, TensorProto.DOUBLE)
_LARGEST_SHAPE = 1024  # elements of a constant whose values may decide a shape
# The results of onnxruntime's own operators, of which onnx infers nothing.
_RESULT_TYPES = {"Tokenizer": TensorProto.STRING, "MurmurHash3": TensorProto.INT32}


def subgraphs_of(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def graphs_in(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    yield graph
    for node in graph.node:
        for subgraph in subgraphs_of(node):
            yield from graphs_in(subgraph)


def tensors_read(node: onnx.NodeProto) -> set[str]:
    """By the node, or anywhere inside it."""
    inner = (tensors_read(each) for subgraph in subgraphs_of(node) for each in subgraph.node)
    return set(filter(None, node.input)).union(*inner)


def inferred_graphs(model: onnx.ModelProto) -> list[onnx.GraphProto]:
    """Copies with the types and shapes that onnx infers, and without the data of large weights."""
    described = onnx.ModelProto()
    described.CopyFrom(model)
    for graph in graphs_in(described.graph):
        for tensor in (tensor for tensor in graph.initializer if math.prod(tensor.dims) > _LARGEST_SHAPE):
            tensor.ClearField("raw_data")  # inference would copy the weights twice more
        for node in (node for node in graph.node if node.op_type in _RESULT_TYPES):
            graph.value_info.append(helper.make_tensor_value_info(node.output[0], _RESULT_TYPES[node.op_type], None))
    return list(graphs_in(onnx.shape_inference.infer_shapes(described).graph))


def tensor_types(inferred: Sequence[onnx.GraphProto]) -> dict[str, int]:
    types: dict[str, int] = {}
    for graph in inferred:
        values = (*graph.input, *graph.value_info, *graph.output)
        types |= {value.name: value.type.tensor_type.elem_type for value in values}
        types |= {tensor.name: tensor.data_type for tensor in graph.initializer}
    return types


def step(kind: str, inputs: Sequence[str], output: str) -> onnx.NodeProto:
    return helper.make_node(kind, inputs, [output], output)


def integers(graph: onnx.GraphProto, name: str, numbers: Sequence[int]) -> str:
    graph.initializer.append(helper.make_tensor(name, TensorProto.INT64, [len(numbers)], numbers))
    return name


def set_nodes(graph: onnx.GraphProto, nodes: Sequence[onnx.NodeProto]) -> None:
    del graph.node[:]
    graph.node.extend(nodes)
