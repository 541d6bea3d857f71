"""Which operators onnxruntime must not give to WebGPU, and where it ran those that make a model's outputs."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

import onnx

from graphferry.formats.metadata import CHECK_OUTPUT

# These pass a result on; the operator that made it is the one before them.
_PLUMBING = ("Identity", "Reshape", "Squeeze", "Unsqueeze", "Cast")
# WebGPU loses digits in the first three, and takes quadratic time for a long transform. Its own If and Loop pass
# stale values to their bodies, and crash on a string; the operators inside them still run on the GPU.
_FOR_THE_CPU = ("Acos", "Asin", "DFT", "If", "Loop")
# Its CumSum is quadratic too, and text is scanned over all the bytes of a batch.
_FOR_THE_CPU_WITH_STRINGS = ("CumSum",)


def _graphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    yield graph
    for attribute in (attribute for node in graph.node for attribute in node.attribute if attribute.HasField("g")):
        yield from _graphs(attribute.g)


def _has_strings(graph: onnx.GraphProto) -> bool:
    types = [port.type.tensor_type.elem_type for port in (*graph.input, *graph.output)]
    types += [tensor.data_type for tensor in graph.initializer]
    return onnx.TensorProto.STRING in types or any(node.op_type == "LabelEncoder" for node in graph.node)


def _is_beyond_webgpu(node: onnx.NodeProto) -> bool:
    """It transposes a convolution in groups wrongly, and one in three dimensions not at all."""
    return node.op_type == "ConvTranspose" and any(
        (each.name == "group" and each.i > 1) or (each.name == "strides" and len(each.ints) > 2)
        for each in node.attribute
    )


def _convolutions_in_threes(model: onnx.ModelProto) -> Iterator[onnx.NodeProto]:
    """WebGPU reads channels in threes if fours do not fit, which is right for three channels only."""
    if not (nodes := [node for graph in _graphs(model.graph) for node in graph.node if node.op_type == "Conv"]):
        return
    sizes = {}
    for graph in _graphs(onnx.shape_inference.infer_shapes(model).graph):
        for value in (*graph.input, *graph.value_info):
            sizes[value.name] = [dim.dim_value for dim in value.type.tensor_type.shape.dim]
        sizes |= {tensor.name: list(tensor.dims) for tensor in graph.initializer}
    for node in nodes:
        filters, channels = (sizes.get(node.input[1]) or [0, 0])[:2]  # 0 is unknown
        if filters % 4 == 0 and (not channels or (channels > 3 and channels % 3 == 0 and channels % 4)):
            yield node


def kept_on_cpu(file: Path) -> list[str]:
    model = onnx.load(file, load_external_data=False)
    graphs = list(_graphs(model.graph))
    kinds = _FOR_THE_CPU + _FOR_THE_CPU_WITH_STRINGS * any(map(_has_strings, graphs))
    nodes = [node for graph in graphs for node in graph.node if node.op_type in kinds or _is_beyond_webgpu(node)]
    return [node.name for node in (*nodes, *_convolutions_in_threes(model))]


def _makers(graph: onnx.GraphProto, name: str, outer: dict[str, onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    """Nothing, for an input or a constant."""
    producers = outer | {output: node for node in graph.node for output in node.output}
    while (node := producers.get(name)) and node.op_type in _PLUMBING:
        name = node.input[0]
    if node and node.op_type == "If":
        for branch in node.attribute:
            yield from _makers(branch.g, branch.g.output[list(node.output).index(name)].name, producers)
    elif node:
        yield node


def strays(model: Path, profile: Path, provider: str) -> list[str]:
    """The profile does not name a node that was fused, folded or in a branch not taken."""
    events = json.loads(profile.read_bytes())
    ran = {e["name"].removesuffix("_kernel_time"): e["args"].get("provider") for e in events if e["cat"] == "Node"}
    graph = onnx.load(model, load_external_data=False).graph
    nodes = (node for port in graph.output if port.name != CHECK_OUTPUT for node in _makers(graph, port.name, {}))
    found = (f"{node.op_type} ran on {ran[node.name]}" for node in nodes if ran.get(node.name, provider) != provider)
    return list(dict.fromkeys(found))
