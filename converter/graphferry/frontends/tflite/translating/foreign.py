"""Ops that are not builtin go to TensorFlow's front end: its own ops, and those that --custom-ops writes in them."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from flatbuffers import flexbuffers
from google.protobuf.message import DecodeError

from graphferry.frontends.tensorflow.reading import schema, tensors
from graphferry.frontends.tensorflow.reading.custom_ops import CustomOps
from graphferry.frontends.tensorflow.reading.graph import Tensor
from graphferry.frontends.tensorflow.reading.opening import open_source
from graphferry.frontends.tensorflow.reading.schema import Message
from graphferry.frontends.tensorflow.registry import OPS as TENSORFLOW_OPS
from graphferry.frontends.tensorflow.translating.memory import Findings
from graphferry.frontends.tensorflow.translating.nodes import translate_node
from graphferry.frontends.tensorflow.translating.walk import Walk, read
from graphferry.frontends.tflite.advice import FROM_THE_SOURCE
from graphferry.frontends.tflite.reading.flatbuffer import Damaged
from graphferry.frontends.tflite.reading.model import Operator
from graphferry.ir import dtypes
from graphferry.support.errors import ConversionError

_SELECTED = "Flex"  # before the name of one of TensorFlow's own ops
_NO_FLEXBUFFER = (struct.error, ArithmeticError, LookupError, TypeError, ValueError, RecursionError)
_LONGEST_OPTIONS = 2**20  # bytes


def op_name(node: Operator) -> str:
    """As TensorFlow or the user's function calls it."""
    return node.op if node.custom_options is None else node.op.removeprefix(_SELECTED)


def is_selected(node: Operator) -> bool:
    return op_name(node) != node.op


def is_foreign(node: Operator, custom_ops: CustomOps) -> bool:
    name = op_name(node)
    return name in custom_ops or (is_selected(node) and TENSORFLOW_OPS.find(name) is not None)


def custom_settings(node: Operator) -> dict[str, Any] | None:
    """None unless the options are a flexbuffer's map, which is the usual form. Only numbers and texts are read."""
    try:
        settings = flexbuffers.GetRoot(node.custom_options).AsMap
        names = [key.AsKey for key in settings.Keys]
        values = [settings[name] for name in names]
        flat = [each for value in values for each in (value.AsVector if value.IsVector else [value])]
        # Nested offsets may all point to one another, and take for ever to decode.
        if len(flat) > _LONGEST_OPTIONS or any(each.IsVector for each in flat):
            return None
        return {name: value.Value for name, value in zip(names, values, strict=True)}
    except _NO_FLEXBUFFER:
        return None


def _write_attribute(attr: Message, value: Any) -> None:
    items = value if isinstance(value, list) else [value]
    items = [item.encode() if isinstance(item, str) else item for item in items]
    field = {bool: "b", int: "i", float: "f"}.get(type(items[0]), "s") if items else "i"
    if isinstance(value, list):
        getattr(attr.list, field).extend(items)
    else:
        setattr(attr, field, items[0])


def node_def_of(node: Operator) -> Message:
    node_def = schema.message_type("NodeDef")(op=node.op)
    if is_selected(node):
        try:
            node_def.ParseFromString(flexbuffers.GetRoot(node.custom_options).AsVector[1].AsStringBytes)
        except (DecodeError, *_NO_FLEXBUFFER):
            raise Damaged(f"the options of {node.op} hold no node of TensorFlow's") from None
    elif node.custom_options and (settings := custom_settings(node)) is None:
        raw = node_def.attr["options"].tensor
        raw.dtype, raw.tensor_content = tensors.code_of(dtypes.UINT8), node.custom_options
        raw.tensor_shape.dim.add(size=len(node.custom_options))
    else:
        for name, value in (settings if node.custom_options else node.options).items():  # type: ignore[union-attr]
            if value is not None:
                _write_attribute(node_def.attr[name], value)
    return node_def


def _graph_def(node: Operator, arguments: Sequence[str]) -> Message:
    graph_def = schema.message_type("GraphDef")()
    for name in arguments:
        graph_def.node.add(name=name, op="Placeholder")
    graph_def.node.append(node_def_of(node))
    graph_def.node[-1].name, graph_def.node[-1].input[:] = node.name, arguments
    return graph_def


def translate_foreign(node: Operator, inputs: Sequence[Any], custom_ops: CustomOps) -> list[Any]:
    """The node is walked as a graph of its own, into the graph under construction."""
    arguments = {f"{node.name}/input_{position}": x for position, x in enumerate(inputs) if x is not None}
    source = replace(open_source(_graph_def(node, list(arguments))), custom_ops=custom_ops)
    walk = Walk(source, Findings(), translate_node, writes=False)
    known = {Tensor(name): x for name, x in arguments.items()}
    wanted = [Tensor(node.name, position) for position in range(len(node.outputs))]
    walk.evaluate(source.graph, [source.graph.nodes[node.name]], known, wanted)
    # An output that TensorFlow leaves unset is an error only for whoever reads it.
    results = [known[each] if isinstance(known.get(each), ConversionError) else read(known, each) for each in wanted]
    for cause in walk.causes(results):
        unsupported = f"{cause.node.op} is not supported inside {node.op}."
        raise cause.error or ConversionError(unsupported, advice=FROM_THE_SOURCE)
    return results
