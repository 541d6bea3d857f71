"""Restore by the object graph, as `tf.saved_model.load` does, for a SavedModel whose saver does not."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial

from google.protobuf.message import DecodeError

from graphferry.frontends.tensorflow.reading import schema
from graphferry.frontends.tensorflow.reading.checkpoint import Checkpoint
from graphferry.frontends.tensorflow.reading.graph import SourceGraph, SourceNode, Tensor
from graphferry.frontends.tensorflow.reading.schema import Message
from graphferry.support.errors import InputError

_RESOURCES = ("variable", "resource")


def _captured_resources(meta: Message) -> Iterator[tuple[str, int]]:
    """The graph's node and the object's number for each variable or table that a signature captures."""
    objects = meta.object_graph_def
    for call in meta.graph_def.node:
        if "f" in call.attr and (function := call.attr["f"].func.name) in objects.concrete_functions:
            arguments = [name for name in call.input if not name.startswith("^")]
            for name, number in zip(
                arguments[::-1], objects.concrete_functions[function].bound_inputs[::-1], strict=False
            ):
                if 0 <= number < len(objects.nodes) and objects.nodes[number].WhichOneof("kind") in _RESOURCES:
                    yield Tensor.parse(name).node, number


def restore_objects(graph: SourceGraph, meta: Message, checkpoint: Checkpoint) -> bool:
    """Whether the saver had left anything out. Of a Keras 3 model, it restores copies that no signature reads."""

    @cache
    def saved_keys() -> dict[tuple[int, str], bytes]:
        stored = checkpoint.read(b"_CHECKPOINTABLE_OBJECT_GRAPH")
        try:
            objects = schema.message_type("TrackableObjectGraph").FromString(stored.item()).nodes
        except (DecodeError, TypeError, ValueError):
            raise InputError("the checkpoint's object graph is damaged.", advice="export the model again") from None
        attributes = ((number, each) for number, node in enumerate(objects) for each in node.attributes)
        return {(number, each.name): each.checkpoint_key.encode() for number, each in attributes}

    def saved(name: str, key: bytes) -> Tensor:
        return graph.add_constant(f"{name}/saved", partial(checkpoint.read, key))

    missed = {name: number for name, number in _captured_resources(meta) if graph.nodes[name].initializer is None}
    for name, number in missed.items():
        node = graph.nodes[name]
        if node.op == "VarHandleOp" and (key := saved_keys().get((number, "VARIABLE_VALUE"))):
            inputs = [Tensor(name), saved(name, key)]
            node.initializer = SourceNode(name, "AssignVariableOp", inputs, attrs={"dtype": node.attr("dtype")})
        elif node.op.startswith("Mutable") and (key := saved_keys().get((number, "table"))):
            inputs = [Tensor(name), saved(name, key + b"-keys"), saved(name, key + b"-values")]
            types = {"Tin": node.attr("key_dtype"), "Tout": node.attr("value_dtype")}
            node.initializer = SourceNode(name, "LookupTableImportV2", inputs, attrs=types)
    return any(graph.nodes[name].initializer for name in missed)
