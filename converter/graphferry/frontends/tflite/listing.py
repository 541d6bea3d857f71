"""The weights, ops and nodes of a TensorFlow Lite model, for `inspect`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from graphferry.frontends.contents import Contents, NodeInfo, TensorInfo, Weight
from graphferry.frontends.tflite.ports import Interface
from graphferry.frontends.tflite.reading.model import Model, Operator, Tensor
from graphferry.support.options import DeclaredShape

KIND = "TensorFlow Lite model"
_LARGEST_SHAPE_BYTES = 64  # up to here, integer constants are axes and shapes


def describe(name: str, tensor: Tensor, shape: DeclaredShape) -> TensorInfo:
    return TensorInfo(name, tensor.type, None if shape is None else list(shape))


def _weights(operators: Sequence[Operator]) -> list[Weight]:
    weights = []
    for tensor in dict.fromkeys(tensor for operator in operators for tensor in operator.operands):
        if tensor.data is None or not tensor.shape:
            continue
        if tensor.data.size > _LARGEST_SHAPE_BYTES or tensor.quantization or "float" in tensor.type:
            weights.append(Weight(tensor.name, tensor.type, list(tensor.shape), tensor.data.size))
    return sorted(weights, key=lambda weight: -weight.bytes)


def _listed(operator: Operator, *, can_cut: bool) -> NodeInfo:
    inputs, types = [each.name for each in operator.operands], [each.type for each in operator.outputs]
    return NodeInfo(operator.name, operator.op, inputs, types, can_cut and types[:1] not in ([], ["resource"]))


def contents_of(model: Model, interfaces: Sequence[Interface], *, list_nodes: bool) -> Contents:
    main = dict.fromkeys(operator for interface in interfaces for operator in interface.operators)
    operators = model.reachable(main)
    counts = sorted(Counter(each.op for each in operators).items(), key=lambda pair: (-pair[1], pair[0]))
    nodes = [_listed(each, can_cut=each in main) for each in operators] if list_nodes else None
    return Contents(KIND, [], _weights(operators), dict(counts), nodes)
