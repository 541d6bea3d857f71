"""A flat graph as a FunctionDef, which TensorFlow can run too."""

from __future__ import annotations

from collections.abc import Sequence

from graphferry.frontends.tensorflow.reading import schema
from graphferry.frontends.tensorflow.reading.graph import PRINTERS, SourceGraph, SourceNode, Tensor
from graphferry.frontends.tensorflow.reading.schema import Message


def _output_name(node: SourceNode, output: int) -> str:
    """Functions name outputs as the op's definition does. Without one, the number alone counts."""
    definition = node.definition()
    for argument in () if definition is None or node.op == "Identity" else definition.output_arg:
        if output < (count := len(node.argument_types(argument))):
            return f"{node.name}:{argument.name}:{output}"
        output -= count
    first = definition.output_arg[0].name if definition is not None and definition.output_arg else ""
    return f"{node.name}:{first}:{output}"


def function_def(graph: SourceGraph, parameters: Sequence[Tensor], results: Sequence[Tensor]) -> Message:
    """It has no name yet."""
    function, names = schema.message_type("FunctionDef")(), {}
    for position, parameter in enumerate(parameters):
        names[parameter] = graph.unused_name(f"argument_{position}")
        function.signature.input_arg.add(name=names[parameter], type=graph.nodes[parameter.node].attr("T").type)

    def reference(tensor: Tensor) -> str:
        return names.get(tensor) or _output_name(graph.nodes[tensor.node], tensor.output)

    def type_of(tensor: Tensor) -> int:
        return schema.without_reference(graph.type_code(tensor))

    nodes = graph.needed((tensor.node for tensor in results if tensor not in names), names)
    kept = {node.name for node in nodes}
    for node in nodes:
        # What a node prints is not part of the graph, so an Assert prints its condition, and the others nothing.
        op = {"Print": "Identity", "PrintV2": "NoOp"}.get(node.op, node.op)
        inputs = node.inputs[: PRINTERS.get(node.op)] * (2 if op == "Assert" else 1)
        controls = [f"^{name}" for name in dict.fromkeys([*node.controls, *node.after]) if name in kept]
        added = function.node_def.add(name=node.name, op=op, input=[*map(reference, inputs), *controls])
        if op == "Assert" and inputs:
            added.attr["T"].list.type.append(type_of(inputs[0]))
        elif op == "Identity" and inputs:
            added.attr["T"].type = type_of(inputs[0])
        elif op != "NoOp":
            for key in node.attrs.keys() - {"_class"}:
                added.attr[key].CopyFrom(node.attrs[key])
    for position, result in enumerate(results):
        function.signature.output_arg.add(name=f"result_{position}", type=type_of(result))
        function.ret[f"result_{position}"] = reference(result)
    function.signature.is_stateful = True
    return function
