"""Restore variables as `tf.saved_model.load` does, by the object graph, for a SavedModel whose saver does not."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial

from google.protobuf.message import DecodeError

from graphferry.errors import InputError
from graphferry.ir import Array
from graphferry.readers import schema
from graphferry.readers.checkpoint import Checkpoint
from graphferry.readers.graph import SourceGraph, SourceNode, Tensor
from graphferry.readers.schema import Message


def _captured_variables(meta: Message) -> Iterator[tuple[str, int]]:
    """The graph's node and the object's number for each variable that a signature captures."""
    objects = meta.object_graph_def
    for call in meta.graph_def.node:
        if "f" in call.attr and (function := call.attr["f"].func.name) in objects.concrete_functions:
            arguments = [name for name in call.input if not name.startswith("^")]
            for name, number in zip(
                arguments[::-1], objects.concrete_functions[function].bound_inputs[::-1], strict=False
            ):
                if 0 <= number < len(objects.nodes) and objects.nodes[number].HasField("variable"):
                    yield Tensor.parse(name).node, number


def restore_objects(graph: SourceGraph, meta: Message, checkpoint: Checkpoint) -> None:
    @cache
    def saved_keys() -> dict[int, bytes]:
        stored = checkpoint.read(b"_CHECKPOINTABLE_OBJECT_GRAPH")
        try:
            objects = schema.message_type("TrackableObjectGraph").FromString(stored.item()).nodes
        except (DecodeError, TypeError, ValueError):
            raise InputError("the checkpoint's object graph is damaged.", advice="export the model again") from None
        attributes = ((number, each) for number, node in enumerate(objects) for each in node.attributes)
        return {number: each.checkpoint_key.encode() for number, each in attributes if each.name == "VARIABLE_VALUE"}

    def value(number: int) -> Array:
        if number not in saved_keys():
            raise InputError("the checkpoint lacks this variable.", advice="export the model again")
        return checkpoint.read(saved_keys()[number])

    for name, number in _captured_variables(meta):
        if (node := graph.nodes[name]).op == "VarHandleOp" and node.initializer is None:
            inputs = [Tensor(name), graph.add_constant(f"{name}/saved", partial(value, number))]
            node.initializer = SourceNode(name, "AssignVariableOp", inputs, attrs={"dtype": node.attr("dtype")})
