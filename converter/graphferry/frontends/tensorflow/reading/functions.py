"""Build flat graphs from a GraphDef and its function library, with every call inlined."""

from __future__ import annotations

import copy
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from graphferry.frontends.tensorflow.importing import registered_definition
from graphferry.frontends.tensorflow.reading import limits, schema
from graphferry.frontends.tensorflow.reading.graph import (
    PLACEHOLDERS,
    Foreign,
    SourceGraph,
    SourceNode,
    Tensor,
)
from graphferry.frontends.tensorflow.reading.schema import Message
from graphferry.frontends.tensorflow.registry import is_reader, is_writer
from graphferry.support.errors import InputError

_CALLS = ("PartitionedCall", "StatefulPartitionedCall")
_EXPORT_AGAIN = "export the model again"


@dataclass(eq=False)
class FunctionBody:
    """A branch or a loop's body or condition."""

    graph: SourceGraph
    parameters: list[Tensor]
    results: list[Tensor]
    effects: list[str]  # nodes that run whether or not a result needs them


def functions_named(attrs: Mapping[str, Message]) -> list[Message]:
    """The references to functions among a node's attributes."""
    references = []
    # A protobuf map's order changes from process to process.
    for name in sorted(attrs):
        if (kind := (attr := attrs[name]).WhichOneof("value")) == "func":
            references.append(attr.func)
        elif kind == "list":
            references.extend(attr.list.func)
    return references


@cache
def _may_call(op: str) -> bool:
    """False for most ops, whose attributes then need no look."""
    definition = schema.op_definitions().get(op)
    return definition is None or any("func" in attr.type for attr in definition.attr)


class Library:
    def __init__(self, proto: Message, definitions: Iterable[Message] = ()) -> None:
        """A SavedModel or checkpoint has the `definitions` of the ops that it uses."""
        self._definitions = {definition.name: definition for definition in definitions}
        self._foreign: dict[tuple[str, str], Foreign] = {}
        self.proto, self._is_a_copy = proto, False
        self._functions = {function.signature.name: function for function in proto.function}
        self._sizes: dict[str, tuple[int, int] | None] = {}
        self._bodies: dict[bytes, FunctionBody] = {}

    def flatten(self, node_defs: Sequence[Message], first: Collection[str] = ()) -> SourceGraph:
        """The calls named in `first` get the first pick of their inner nodes' names."""
        graph = SourceGraph()
        for node_def in node_defs:
            if node_def.name in graph.nodes:
                raise InputError("two nodes have the same name.", node_def.name, _EXPORT_AGAIN)
            node = graph.nodes[node_def.name] = SourceNode(node_def.name, node_def.op, attrs=node_def.attr)
            node.foreign = self._if_foreign("", node_def)
            for name in node_def.input:
                if name.startswith("^"):
                    node.controls.append(name[1:])
                else:
                    node.inputs.append(Tensor.parse(name))
        if self._functions:
            self._measure(node_defs, 0)
        self._inline(graph, sorted(graph.nodes.values(), key=lambda node: node.name not in first))
        self._release_reads(_connected(graph))
        return graph

    def _if_foreign(self, function: str, node_def: Message) -> Foreign | None:
        op, place = node_def.op, (function, node_def.name)
        if op in schema.op_definitions() or op in self._functions:
            return None
        if place not in self._foreign:
            loaded = registered_definition(op)
            definition = schema.message_type("OpDef").FromString(loaded) if loaded else self._definitions.get(op)
            self._foreign[place] = Foreign(place, definition)
        return self._foreign[place]

    def _release_reads(self, graph: SourceGraph) -> None:
        """A function waits for each read of a variable or table, which would keep what a cut leaves out."""
        waiting = [n for n in graph.nodes.values() if n.op in ("NoOp", "Identity") and (n.inlined or n.arguments)]
        used = {tensor.node for node in graph.nodes.values() for tensor in node.inputs} if waiting else set()

        def only_reads(node: SourceNode) -> bool:
            # A branch or loop whose result is used still runs whenever that result is needed.
            inside = self.ops_inside(node) if node.name in used else ()
            is_pure = bool(inside) and not any(op == "Assert" or is_writer(op) for op in inside)
            return node.inlined and (is_reader(node.op) or is_pure)

        for node in waiting:
            node.after = [*node.after, *node.controls]
            node.controls = [name for name in node.controls if not only_reads(graph.nodes[name])]

    def ops_inside(self, node: SourceNode) -> set[str]:
        """The ops of a node's branches or loop, at any depth."""
        if not _may_call(node.op):
            return set()
        pending, ops = [reference.name for reference in functions_named(node.attrs)], set()
        seen = set()
        for name in pending:
            if name not in seen and name in self._functions:
                seen.add(name)
                for inner in self._functions[name].node_def:
                    ops.add(inner.op)
                    if _may_call(inner.op):
                        pending.extend([inner.op, *(reference.name for reference in functions_named(inner.attr))])
        return ops

    def has_substitutes(self) -> bool:
        return any(foreign.substitute for foreign in self._foreign.values())

    def as_read(self, name: str) -> Message:
        """The function whose attributes the nodes share. `proto` may hold a copy."""
        return self._functions[name]

    def add(self, function: Message) -> str:
        """Give a new function its name. The source's own library stays as it is."""
        if not self._is_a_copy:
            self.proto, self._is_a_copy = copy.deepcopy(self.proto), True
        name = f"rebuilt_{len(self._functions)}"
        while name in self._functions:
            name += "_"
        function.signature.name, self._functions[name] = name, function
        self.proto.function.append(function)
        return name

    def body(self, reference: Message, caller: str) -> FunctionBody:
        key = reference.SerializeToString(deterministic=True)
        if key not in self._bodies:
            function, graph = self._function(reference.name, caller), SourceGraph()
            parameters = []
            for argument in function.signature.input_arg:
                name, kind = f"{caller}/{argument.name}", schema.message_type("AttrValue")(type=argument.type)
                graph.nodes[name] = SourceNode(name, "_Arg", attrs={"T": kind})
                parameters.append(Tensor(name))
            results, effects = self._instantiate(graph, function, reference.attr, parameters, caller)
            results = [graph.aliases.get(tensor, tensor) for tensor in results]
            self._bodies[key] = FunctionBody(_connected(graph), parameters, results, effects)
        return self._bodies[key]

    def _function(self, name: str, caller: str) -> Message:
        if name not in self._functions:
            raise InputError(f"the function '{name}' is not in the graph's library.", caller, _EXPORT_AGAIN)
        return self._functions[name]

    def _measure(self, node_defs: Iterable[Message], depth: int) -> tuple[int, int]:
        """The node count and call depth after inlining, found before any of it is done."""
        size = height = 0
        for node in node_defs:
            size += 1
            for name in [f.name for f in functions_named(node.attr)] + [node.op] if _may_call(node.op) else ():
                if name not in self._functions:
                    continue
                if name not in self._sizes and depth <= limits.CALL_DEPTH:
                    self._sizes[name] = None
                    self._sizes[name] = self._measure(self._functions[name].node_def, depth + 1)
                if (measured := self._sizes.get(name, (0, 0))) is None:
                    raise InputError(f"the function '{name}' calls itself.", node.name, "use a tf.while_loop")
                size, height = size + measured[0], max(height, measured[1] + 1)
            if depth + height > limits.CALL_DEPTH:
                raise InputError(f"functions are nested more than {limits.CALL_DEPTH} deep.", node.name)
            if size > limits.NODES:
                raise InputError(f"the graph has more than {limits.NODES:,} nodes once calls are inlined.", node.name)
        return size, height

    def _inline(self, graph: SourceGraph, nodes: Iterable[SourceNode]) -> None:
        """A call becomes a NoOp that waits for the function's effects, and an Identity for each result."""
        for node in nodes:
            if node.op in _CALLS:
                reference = node.attr("f").func
                function, attrs = self._function(reference.name, node.name), reference.attr
            elif node.op in self._functions and node.op not in schema.op_definitions():
                function, attrs = self._functions[node.op], node.attrs
            else:
                continue
            results, effects = self._instantiate(graph, function, attrs, node.inputs, node.name, node)
            waits = [*node.controls, *effects]
            node.op, node.arguments, node.inputs, node.controls, node.attrs = "NoOp", node.inputs, [], waits, {}
            for position, result in enumerate(results):
                name = graph.unused_name(f"{node.name}/result_{position}")
                graph.nodes[name] = SourceNode(name, "Identity", [result], [node.name], inlined=True)
                graph.aliases[Tensor(node.name, position)] = Tensor(name)

    def _instantiate(
        self,
        graph: SourceGraph,
        function: Message,
        attrs: Mapping[str, Message],
        arguments: list[Tensor],
        caller: str,
        call: SourceNode | None = None,
    ) -> tuple[list[Tensor], list[str]]:
        signature = function.signature
        if len(arguments) != len(signature.input_arg):
            raise InputError(f"'{signature.name}' is called with the wrong number of arguments.", caller)
        bound = {argument.name: tensor for argument, tensor in zip(signature.input_arg, arguments, strict=True)}
        nodes: dict[str, SourceNode] = {}
        for node_def in function.node_def:
            # Inner names are the ones that users know from their layers, so they are kept where they are free.
            name = graph.unused_name(f"{caller}/{node_def.name}") if node_def.name in graph.nodes else node_def.name
            own = node_def.attr
            if node_def.name in nodes:
                raise InputError(f"'{signature.name}' has two nodes with the same name.", name, _EXPORT_AGAIN)
            if attrs and signature.attr:
                own = {key: attrs.get(attr.placeholder, attr) for key, attr in own.items()}
            graph.nodes[name] = nodes[node_def.name] = SourceNode(name, node_def.op, attrs=own, inlined=True)
            graph.nodes[name].foreign = self._if_foreign(signature.name, node_def)

        def inner(name: str) -> SourceNode:
            if name not in nodes:
                raise InputError(f"'{signature.name}' reads '{name}', which it does not hold.", caller, _EXPORT_AGAIN)
            return nodes[name]

        def resolve(reference: str) -> Tensor:
            if reference in bound:
                return bound[reference]
            name, output, index = [*reference.split(":", 2), "", ""][:3]
            node, offset = inner(name), Tensor.parse(f":{index}").output
            if output and node.foreign and node.foreign.definition is None:
                return Tensor(node.name, node.foreign.position(output, offset))
            return Tensor(node.name, self._first_output(node, output) + offset)

        for node_def in function.node_def:
            node = nodes[node_def.name]
            for reference in node_def.input:
                if not reference.startswith("^"):
                    node.inputs.append(resolve(reference))
                elif reference[1:] not in bound:
                    node.controls.append(inner(reference[1:]).name)
        results = [resolve(function.ret.get(argument.name, argument.name)) for argument in signature.output_arg]
        effects = [inner(name).name for name in sorted(function.control_ret.values())]
        if call is not None:
            # A function runs after what its call waits for, and is over before what waits for its call.
            earlier, call.after = [*call.controls, *call.after], [node.name for node in nodes.values()]
            for node in nodes.values():
                node.after = earlier
            call.after += earlier
        self._inline(graph, nodes.values())
        return results, effects

    def _first_output(self, node: SourceNode, output: str) -> int:
        """Functions name outputs as the op's definition does; a flat graph numbers them."""
        known = self._functions[node.op].signature if node.op in self._functions else None
        definition = known or node.definition()
        position = 0
        for argument in () if definition is None else definition.output_arg:
            if argument.name == output:
                return position
            position += len(node.argument_types(argument))
        if definition is not None:
            raise InputError(f"{node.op} has no result '{output}'.", node.name, _EXPORT_AGAIN)
        return position


def _connected(graph: SourceGraph) -> SourceGraph:
    for node in graph.nodes.values():
        if graph.aliases:
            node.inputs = [graph.aliases.get(tensor, tensor) for tensor in node.inputs]
        for name in [tensor.node for tensor in node.inputs] + node.controls:
            if name not in graph.nodes:
                raise InputError(f"the input '{name}' is not in the graph.", node.name, _EXPORT_AGAIN)
        # Other results that do not exist are found as the nodes are translated, which placeholders are not.
        for tensor in node.inputs:
            if tensor.output and graph.nodes[tensor.node].op in PLACEHOLDERS:
                raise InputError(f"the input '{tensor}' is not in the graph.", node.name, _EXPORT_AGAIN)
    return graph
