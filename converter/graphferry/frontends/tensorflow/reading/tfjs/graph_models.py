"""A graph model as a GraphDef that TensorFlow can run: with its weights, and without the ops of TensorFlow.js."""

from __future__ import annotations

import base64
from collections.abc import Mapping
from typing import Any

import numpy as np
from google.protobuf import json_format

from graphferry.frontends.tensorflow.reading import schema, tensors
from graphferry.frontends.tensorflow.reading.graph import Tensor
from graphferry.frontends.tensorflow.reading.schema import Message
from graphferry.frontends.tensorflow.reading.source import Signature
from graphferry.ir import Array, dtypes

_FUSED = {
    "_FusedConv2D": "Conv2D",
    "_FusedMatMul": "MatMul",
    "FusedDepthwiseConv2dNative": "DepthwiseConv2dNative",
    "_FusedDepthwiseConv2dNative": "DepthwiseConv2dNative",
}
_INITIALIZER = "initializer/"


def with_encoded_bytes(fields: dict[str, Any]) -> dict[str, Any]:
    """For `json.loads`. The first converters wrote a string attribute as a list of numbers."""

    def encoded(item: Any) -> Any:
        is_numbers = isinstance(item, list) and item and isinstance(item[0], int)
        return base64.b64encode(bytes(item)).decode() if is_numbers else item

    if "s" in fields and isinstance(text := encoded(fields["s"]), str | list):
        fields["s"] = text if isinstance(text, str) else list(map(encoded, text))
    return fields


def _fill(node: Message, array: Array) -> None:
    """TensorFlow.js holds every integer in 32 bits. The graph has the type that the weight came from."""
    code = node.attr["dtype"].type or node.attr["value"].tensor.dtype or tensors.code_of(array.dtype)
    node.attr["value"].Clear()
    tensor = node.attr["value"].tensor
    tensor.dtype = node.attr["dtype"].type = code
    for size in array.shape:
        tensor.tensor_shape.dim.add(size=size)
    if array.dtype == dtypes.STRING:
        tensor.string_val.extend(array.flat)
    else:
        tensor.tensor_content = array.astype(tensors.dtype_of(code), copy=False).tobytes()


class _Steps:
    """The plain nodes that take the place of one. The last has its name."""

    def __init__(self, node: Message, nodes: list[Message], *, in_function: bool) -> None:
        self.node, self._nodes, self._in_function = node, nodes, in_function
        self.operands = [name for name in node.input if not name.startswith("^")]

    def add(self, op: str, *inputs: str) -> str:
        """It gets those attributes of the node that its op has."""
        definition, name = schema.op_definitions()[op], f"{self.node.name}/{op}_{len(self._nodes)}"
        added = schema.message_type("NodeDef")(name=name, op=op, input=inputs)
        added.attr["dtype" if op == "Const" else "T"].type = tensors.code_of(dtypes.FLOAT32)
        for attr in definition.attr:
            if attr.name in self.node.attr:
                added.attr[attr.name].CopyFrom(self.node.attr[attr.name])
        if op == "LeakyRelu" and "leakyrelu_alpha" in self.node.attr:
            added.attr["alpha"].f = self.node.attr["leakyrelu_alpha"].f
        self._nodes.append(added)
        return f"{name}:{definition.output_arg[0].name}:0" if self._in_function else name

    def prelu(self, x: str, slopes: str) -> str:
        zero = self.add("Const")
        _fill(self._nodes[-1], np.zeros((), np.float32))
        return self.add("SelectV2", self.add("Less", x, zero), self.add("Mul", x, slopes), x)

    def finish(self, result: str) -> None:
        self.add("Identity", result, *(name for name in self.node.input if name.startswith("^")))
        self._nodes[-1].name = self.node.name


def _unfuse(steps: _Steps) -> str:
    x, kernel, *args = steps.operands
    x, rest = steps.add(_FUSED[steps.node.op], x, kernel), iter(args)
    for op in (name.decode() for name in steps.node.attr["fused_ops"].list.s):
        if op == "Prelu":
            x = steps.prelu(x, next(rest))
        else:
            x = steps.add(op, x, *(next(rest) for _ in schema.op_definitions()[op].input_arg[1:]))
    return x


def _plain_nodes(nodes: Any, weights: Mapping[str, Array], *, in_function: bool) -> set[str]:
    """Rewrite them in place. Gives the names of those that are now an Identity."""
    plain: list[Message] = []
    replaced = set()
    for node in nodes:
        if node.op in _FUSED or node.op == "Prelu":
            steps = _Steps(node, plain, in_function=in_function)
            steps.finish(steps.prelu(*steps.operands) if node.op == "Prelu" else _unfuse(steps))
            replaced.add(node.name)
            continue
        if node.op == "Const":
            if node.name not in weights:
                raise ValueError(f"no weight is listed for the constant '{node.name}'")
            _fill(node, weights[node.name])
        plain.append(node)
    del nodes[:]
    nodes.extend(plain)
    return replaced


def _plain_function(function: Message, weights: Mapping[str, Array]) -> None:
    prefix = f"{function.signature.name}/"
    own = {
        **weights,
        **{name.removeprefix(prefix): array for name, array in weights.items() if name.startswith(prefix)},
    }
    replaced = _plain_nodes(function.node_def, own, in_function=True)

    def renamed(reference: str) -> str:
        """Inside a function, a result goes by the name that its op gives it."""
        return f"{name}:output:0" if (name := reference.partition(":")[0]) in replaced else reference

    for node in function.node_def:
        node.input[:] = list(map(renamed, node.input))
    for key in list(function.ret):
        function.ret[key] = renamed(function.ret[key])


def _parsed(topology: dict[str, Any], weights: Mapping[str, Array]) -> Message:
    proto = json_format.ParseDict(topology, schema.message_type("GraphDef")(), ignore_unknown_fields=True)
    _plain_nodes(proto.node, weights, in_function=False)
    for function in proto.library.function:
        _plain_function(function, weights)
    return proto


def _stated_signature(model: dict[str, Any]) -> dict[str, Any]:
    return model.get("signature") or (model.get("userDefinedMetadata") or {}).get("signature") or {}


def _add_initializer(proto: Message, model: dict[str, Any], weights: Mapping[str, Array]) -> None:
    """A second graph fills the tables. The model finds them by their shared names, or takes them as inputs."""
    for node in _parsed(model["modelInitializer"], weights).node:
        node.name = _INITIALIZER + node.name
        node.input[:] = [
            f"^{_INITIALIZER}{name[1:]}" if name[:1] == "^" else _INITIALIZER + name for name in node.input
        ]
        proto.node.append(node)
    made = (model.get("initializerSignature") or {}).get("outputs", {}).values()
    tables = {port["resourceId"]: _INITIALIZER + port["name"] for port in made if "resourceId" in port}
    nodes = {node.name: node for node in proto.node}
    for port in _stated_signature(model).get("inputs", {}).values():
        if "resourceId" in port:
            node = nodes[Tensor.parse(port["name"]).node]
            node.op, node.input[:], code = "Identity", [tables[port["resourceId"]]], node.attr["dtype"].type
            node.attr.clear()
            node.attr["T"].type = code


def graph_def_of(model: dict[str, Any], weights: Mapping[str, Array]) -> Message:
    proto = _parsed(model["modelTopology"], weights)
    # Converters drop the version, and TensorFlow would take the graph for one of its first.
    proto.versions.producer = proto.versions.producer or 27
    if model.get("modelInitializer"):
        _add_initializer(proto, model, weights)
    return proto


def signatures_of(model: dict[str, Any], proto: Message) -> dict[str, Signature]:
    """None if it is left over from before the graph was cut: TensorFlow.js then goes by the graph too."""
    stated, ops = _stated_signature(model), {node.name: node.op for node in proto.node}

    def ports(role: str) -> dict[str, Tensor]:
        entries = (stated.get(role) or {}).items()
        return {key: Tensor.parse(port.get("name", key)) for key, port in entries if "resourceId" not in port}

    inputs, outputs = ports("inputs"), ports("outputs")
    inputs = {key: tensor for key, tensor in inputs.items() if ops.get(tensor.node, "").startswith("Placeholder")}
    is_valid = outputs and all(tensor.node in ops for tensor in outputs.values())
    return {"serving_default": Signature(inputs, outputs)} if is_valid else {}
