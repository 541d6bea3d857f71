"""Part of a flat source graph as a GraphDef again, so that TensorFlow can show what is inside a function."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from graphferry.frontends.tensorflow.preparing.effects import writes
from graphferry.frontends.tensorflow.reading import schema, tensors
from graphferry.frontends.tensorflow.reading.graph import PRINTERS, SourceNode, Tensor
from graphferry.frontends.tensorflow.reading.source import Source


def _chained(source: Source, nodes: Sequence[SourceNode]) -> dict[SourceNode, list[str]]:
    """For each node that takes a variable or table, the one before it."""
    graph = source.graph

    def takes_one(node: SourceNode) -> bool:
        return node.op != "Identity" and any(schema.type_name(graph.type_code(t)) == "resource" for t in node.inputs)

    users = [node for node in graph.in_order(nodes) if takes_one(node) or writes(source, node)]
    return {later: [earlier.name] for earlier, later in pairwise(users)}


class FlatGraph:
    def __init__(
        self, source: Source, inputs: Sequence[Tensor], outputs: Sequence[Tensor], effects: Sequence[str] = ()
    ) -> None:
        self._source, self._fed = source, {tensor: f"input_{i}" for i, tensor in enumerate(inputs)}
        nodes = source.graph.needed((tensor.node for tensor in outputs if tensor not in self._fed), self._fed)
        nodes = list(dict.fromkeys([*nodes, *source.graph.needed(effects, self._fed, controls=False)]))
        self.writes = any(writes(source, node) for node in nodes)
        # The source's names may repeat or be invalid once functions are inlined.
        self._names = {node.name: f"node_{i}" for i, node in enumerate(nodes)}
        self.proto = schema.message_type("GraphDef")(library=source.library.proto)
        self.proto.versions.producer = 1000
        self.weights: dict[str, Any] = {}  # to be fed, since a GraphDef cannot hold large ones
        self.setup: list[str] = []
        for tensor, name in self._fed.items():
            self.proto.node.add(name=name, op="Placeholder").attr["dtype"].type = self._source.graph.type_code(tensor)
        self.effects = [self._names[name] for name in effects]
        # Through nodes that are left out too, a read has to keep its place among the writes.
        self._earlier = _chained(source, nodes) if self.writes else {}
        for node in nodes:
            self._add(node, self._names[node.name])
            if node.initializer:
                self.setup.append(f"{self._names[node.name]}_setup")
                filler = node.initializer
                inputs = [Tensor(node.name), *filler.inputs[1:]]
                self._add(SourceNode(filler.name, filler.op, inputs, attrs=filler.attrs), self.setup[-1])

    def name_of(self, tensor: Tensor) -> str:
        return f"{self._fed[tensor]}:0" if tensor in self._fed else f"{self._names[tensor.node]}:{tensor.output}"

    def _add(self, node: SourceNode, name: str) -> None:
        if node.load:
            array = node.load()
            is_asset = array.dtype == object and array.shape == () and array.item().startswith(b"assets/")
            self.weights[f"{name}:0"] = f"{self._source.original.folder}/{array.item().decode()}" if is_asset else array
            self.proto.node.add(name=name, op="Placeholder").attr["dtype"].type = tensors.code_of(array.dtype)
            return
        # What a node prints is not part of the graph, so an Assert prints its condition, and the others nothing.
        op = {"Print": "Identity", "PrintV2": "NoOp"}.get(node.op, node.op)
        if substitute := node.foreign and node.foreign.substitute:
            op = substitute
        inputs = node.inputs[: PRINTERS.get(node.op)] * (2 if op == "Assert" else 1)
        waits = dict.fromkeys([*node.controls, *self._earlier.get(node, ())])
        controls = [f"^{self._names[control]}" for control in waits if control in self._names]
        added = self.proto.node.add(name=name, op=op, input=[*map(self.name_of, inputs), *controls])
        if op == "Assert":
            added.attr["T"].list.type.append(self._source.graph.type_code(inputs[0]))
        elif op == "Identity":
            added.attr["T"].type = self._source.graph.type_code(inputs[0])
        elif op not in ("NoOp", substitute):
            for key in node.attrs.keys() - {"_class", "_output_shapes"}:
                added.attr[key].CopyFrom(node.attrs[key])
