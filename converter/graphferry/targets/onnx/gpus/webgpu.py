"""Which operators onnxruntime must not give to WebGPU.

Needed for: onnxruntime's WebGPU plug-in 0.5
Test: tests/runtime_faults/test_webgpu.py
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

import onnx
from onnx import TensorProto

from graphferry.targets.onnx.gpus.marks import marked
from graphferry.targets.onnx.gpus.orders import depends_on_order
from graphferry.targets.onnx.graphs import FLOATS, graphs_in, inferred_graphs, integers, set_nodes, step, tensor_types

# WebGPU loses digits in the first six, and takes quadratic time for a long transform. Its own If and Loop pass
# stale values to their bodies, and crash on a string; the operators inside them still run on the GPU.
_FOR_THE_CPU = ("Sin", "Cos", "Tan", "Acos", "Asin", "DFT", "If", "Loop")
# Its CumSum is quadratic too, and text is scanned over all the bytes of a batch.
_FOR_THE_CPU_WITH_STRINGS = ("CumSum",)
_STEPS = ("Floor", "Ceil", "Round", "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual")
_INEXACT = ("Div", "Reciprocal", "Sqrt", "Pow", "ReduceMean")
_KEEP_TIES = (
    *_INEXACT, "Add", "Sub", "Mul", "Neg", "Abs", "Clip", "Min", "Max", "Where",
    "Cast", "Identity", "Reshape", "Squeeze", "Unsqueeze", "Expand",
)  # fmt: skip


def _is_transposed_in_groups(node: onnx.NodeProto) -> bool:
    return node.op_type == "ConvTranspose" and any(each.name == "group" and each.i > 1 for each in node.attribute)


def _convolutions_in_threes(inferred: Sequence[onnx.GraphProto]) -> Iterator[onnx.NodeProto]:
    """WebGPU reads channels in threes if fours do not fit, which is right for three channels only."""
    sizes = {}
    for graph in inferred:
        for value in (*graph.input, *graph.value_info):
            sizes[value.name] = [dim.dim_value for dim in value.type.tensor_type.shape.dim]
        sizes |= {tensor.name: list(tensor.dims) for tensor in graph.initializer}
    for node in (node for graph in inferred for node in graph.node if node.op_type == "Conv"):
        filters, channels = (sizes.get(node.input[1]) or [0, 0])[:2]  # 0 is unknown
        if filters % 4 == 0 and (not channels or (channels > 3 and channels % 3 == 0 and channels % 4)):
            yield node


def _inexact_before_steps(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    """A GPU's quotient or root can be a last digit off, so that 21 / 3 is rounded down to 6, and does not equal 7."""
    decisive = set[str]()
    for node in reversed(graph.node):
        to_integer = node.op_type == "Cast" and onnx.helper.get_node_attr_value(node, "to") not in FLOATS
        if node.op_type in _STEPS or to_integer or (node.op_type in _KEEP_TIES and node.output[0] in decisive):
            decisive.update(node.input)
        if node.op_type in _INEXACT and node.output[0] in decisive:
            yield node


def _is_two_or_three(tensor: TensorProto) -> bool:
    return not tensor.dims and tensor.data_type in FLOATS and onnx.numpy_helper.to_array(tensor).item() in (2, 3)


def _centre_before_norms(graph: onnx.GraphProto, opset: int) -> None:
    """Its layer norm takes the variance as a difference of squares, which loses the digits of the mean."""
    nodes = []
    for node in graph.node:
        if node.op_type == "LayerNormalization" and all(each.i == -1 for each in node.attribute if each.name == "axis"):
            x, mean, centred = node.input[0], f"{node.output[0]}/mean", f"{node.output[0]}/centred"
            if opset < 18:
                nodes.append(onnx.helper.make_node("ReduceMean", [x], [mean], mean, axes=[-1]))
            else:
                nodes.append(step("ReduceMean", [x, integers(graph, f"{mean}/axes", [-1])], mean))
            nodes.append(step("Sub", [x, mean], centred))
            node.input[0] = centred
        nodes.append(node)
    set_nodes(graph, nodes)


def for_webgpu(file: Path) -> bytes:
    model = onnx.load(file, load_external_data=False)
    opset = max(each.version for each in model.opset_import if each.domain in ("", "ai.onnx"))
    for graph in reversed(list(graphs_in(model.graph))):  # the inner ones first, as their nodes are copied
        _centre_before_norms(graph, opset)
    graphs, inferred = list(graphs_in(model.graph)), inferred_graphs(model)
    types = tensor_types(inferred)
    kinds = _FOR_THE_CPU + _FOR_THE_CPU_WITH_STRINGS * (TensorProto.STRING in types.values())
    exponents = {tensor.name for graph in graphs for tensor in graph.initializer if _is_two_or_three(tensor)}
    inexact = (node for graph in graphs for node in _inexact_before_steps(graph))
    found = {node.output[0] for node in (*inexact, *_convolutions_in_threes(inferred))}

    def is_wrong(node: onnx.NodeProto) -> bool:
        if node.op_type in kinds or node.output[0] in found:
            return True
        if node.op_type == "Pow":  # it takes integers as floats, and has no answer for most powers of 0
            return types.get(node.input[0]) not in FLOATS or node.input[1] not in exponents
        return _is_transposed_in_groups(node) or depends_on_order(node, types)

    for node in (node for graph in graphs for node in graph.node):
        marked("cpu" if is_wrong(node) else "gpu", node)
    return bytes(model.SerializeToString())
