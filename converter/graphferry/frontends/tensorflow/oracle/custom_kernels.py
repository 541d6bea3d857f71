"""TensorFlow runs a custom op's own kernel. Where it has none, the user's function stands in."""

from __future__ import annotations

import functools
import operator
from collections import defaultdict
from collections.abc import Iterable, Iterator

from graphferry.frontends.tensorflow.importing import registered_definition
from graphferry.frontends.tensorflow.preparing.interface import Interface, needed_nodes
from graphferry.frontends.tensorflow.reading import tensors
from graphferry.frontends.tensorflow.reading.custom_tracing import Operand, rename_inputs, trace
from graphferry.frontends.tensorflow.reading.functions import FunctionBody, functions_named
from graphferry.frontends.tensorflow.reading.graph import Foreign, SourceGraph, SourceNode
from graphferry.frontends.tensorflow.reading.schema import Message
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.frontends.tensorflow.translating.translation import survey


def _call_in(function: Message, node: SourceNode, foreign: Foreign, signature: Message) -> None:
    """Make a node of a library function call its stand-in."""
    name = foreign.place[1]
    outputs = foreign.read_as or [("", index) for index in range(len(signature.output_arg))]
    if foreign.definition is not None:
        arguments = foreign.definition.output_arg
        outputs = [(each.name, index) for each in arguments for index in range(len(node.argument_types(each)))]
    pairs = zip(outputs, signature.output_arg, strict=False)
    rename_inputs(function, {f"{name}:{old}:{index}": f"{name}:{new.name}:0" for (old, index), new in pairs})
    for node_def in function.node_def:
        if node_def.name == name:
            node_def.op = signature.name
            node_def.ClearField("attr")


def _foreign_nodes(
    source: Source, graph: SourceGraph, nodes: Iterable[SourceNode], seen: set[FunctionBody]
) -> Iterator[tuple[SourceGraph, SourceNode]]:
    """Producers come first. TensorFlow loads a function whole, so its dead branches and unused nodes count."""
    for node in nodes:
        if node.foreign and node.op in source.custom_ops and registered_definition(node.op) is None:
            yield graph, node
        for reference in functions_named(node.attrs):
            if (body := source.library.body(reference, node.name)) not in seen:
                seen.add(body)
                yield from _foreign_nodes(source, body.graph, body.graph.needed(body.graph.nodes, ()), seen)


def _of_any_shape(graph: SourceGraph, node: SourceNode) -> tuple[Operand, ...]:
    return tuple(Operand(tensors.dtype_of(graph.type_code(tensor)), None) for tensor in node.inputs)


def substitute_missing_kernels(source: Source, interface: Interface) -> list[str]:
    """Prepare the source for TensorFlow, and return the notes on that for the report."""
    if not source.custom_ops:
        return []
    if not source.custom_ops.traces:
        survey(source, interface)
    seen, ops = defaultdict(list), set()
    for node, operands in source.custom_ops.traces:
        seen[node.foreign].append(operands)
    for graph, node in _foreign_nodes(source, source.graph, needed_nodes(source, interface), set()):
        if (foreign := node.foreign) is None or foreign.substitute:
            continue
        # One function serves every call and every iteration of a loop.
        uses = seen[foreign] or [_of_any_shape(graph, node)]
        merged = [functools.reduce(operator.or_, each) for each in zip(*uses, strict=True)]
        signature = trace(source.library, node, source.custom_ops[node.op], merged).signature
        foreign.substitute, foreign.types = signature.name, [output.type for output in signature.output_arg]
        ops.add(node.op)
        for owner in source.library.proto.function:
            if owner.signature.name == foreign.place[0]:
                _call_in(owner, node, foreign, signature)
    return [
        f"TensorFlow has no kernel for {op} and ran your function in its place, so that function itself is not "
        "checked; load the kernel with tf.load_op_library in the file of custom ops"
        for op in sorted(ops)
    ]
