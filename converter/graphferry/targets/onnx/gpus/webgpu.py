"""Which operators onnxruntime must not give to WebGPU.

Needed for: onnxruntime's WebGPU plug-in 0.5
Test: tests/runtime_faults/test_webgpu.py
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import onnx
from onnx import TensorProto

from graphferry.targets.onnx.gpus.orders import depends_on_order
from graphferry.targets.onnx.graphs import FLOATS, graphs_in, tensor_types

# WebGPU loses digits in the first three, and takes quadratic time for a long transform. Its own If and Loop pass
# stale values to their bodies, and crash on a string; the operators inside them still run on the GPU.
_FOR_THE_CPU = ("Acos", "Asin", "DFT", "If", "Loop")
# Its CumSum is quadratic too, and text is scanned over all the bytes of a batch.
_FOR_THE_CPU_WITH_STRINGS = ("CumSum",)
_ROUNDINGS = ("Floor", "Ceil", "Round")
_KEEP_TIES = (
    "Add", "Sub", "Mul", "Div", "Reciprocal", "Neg", "Abs", "Clip", "Min", "Max", "Where",
    "Cast", "Identity", "Reshape", "Squeeze", "Unsqueeze", "Expand",
)  # fmt: skip


def _is_beyond_webgpu(node: onnx.NodeProto) -> bool:
    """It transposes a convolution in groups wrongly, and one in three dimensions not at all."""
    return node.op_type == "ConvTranspose" and any(
        (each.name == "group" and each.i > 1) or (each.name == "strides" and len(each.ints) > 2)
        for each in node.attribute
    )


def _convolutions_in_threes(model: onnx.ModelProto) -> Iterator[onnx.NodeProto]:
    """WebGPU reads channels in threes if fours do not fit, which is right for three channels only."""
    if not (nodes := [node for graph in graphs_in(model.graph) for node in graph.node if node.op_type == "Conv"]):
        return
    sizes = {}
    for graph in graphs_in(onnx.shape_inference.infer_shapes(model).graph):
        for value in (*graph.input, *graph.value_info):
            sizes[value.name] = [dim.dim_value for dim in value.type.tensor_type.shape.dim]
        sizes |= {tensor.name: list(tensor.dims) for tensor in graph.initializer}
    for node in nodes:
        filters, channels = (sizes.get(node.input[1]) or [0, 0])[:2]  # 0 is unknown
        if filters % 4 == 0 and (not channels or (channels > 3 and channels % 3 == 0 and channels % 4)):
            yield node


def _rounded_quotients(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    """A GPU's quotient can be a last digit off, so that 21 / 3 is rounded to 6 or to 8."""
    rounded = set[str]()
    for node in reversed(graph.node):
        to_integer = node.op_type == "Cast" and node.attribute[0].i not in FLOATS
        if node.op_type in _ROUNDINGS or to_integer or (node.op_type in _KEEP_TIES and node.output[0] in rounded):
            rounded.update(node.input)
        if node.op_type in ("Div", "Reciprocal") and node.output[0] in rounded:
            yield node


def kept_on_cpu(file: Path) -> list[str]:
    model = onnx.load(file, load_external_data=False)
    graphs, types = list(graphs_in(model.graph)), tensor_types(model)
    kinds = _FOR_THE_CPU + _FOR_THE_CPU_WITH_STRINGS * (TensorProto.STRING in types.values())

    def is_wrong(node: onnx.NodeProto) -> bool:
        is_integer_power = node.op_type == "Pow" and types.get(node.input[0]) not in FLOATS  # it is taken in floats
        return node.op_type in kinds or is_integer_power or _is_beyond_webgpu(node) or depends_on_order(node, types)

    nodes = [node for graph in graphs for node in (*filter(is_wrong, graph.node), *_rounded_quotients(graph))]
    return [node.name for node in (*nodes, *_convolutions_in_threes(model))]
