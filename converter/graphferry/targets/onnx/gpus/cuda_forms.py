"""Other forms of what CUDA gets wrong.

Needed for: onnxruntime 1.32 on CUDA
Test: tests/runtime_faults/test_cuda.py
"""

from __future__ import annotations

from collections.abc import Collection

import onnx

from graphferry.targets.onnx.graphs import graphs_in, integers, set_nodes, step, subgraphs_of, tensors_read


def alias_for(node: onnx.NodeProto, captured: str) -> str:
    return f"{node.output[0]}/of/{captured}"


def copy_results_that_are_read(subgraph: onnx.GraphProto) -> None:
    """A branch's result is lost, or crashes the process, if an operator of the branch reads it on the CPU."""
    read = set[str]().union(*map(tensors_read, subgraph.node))
    for result in (result for result in subgraph.output if result.name in read):
        subgraph.node.append(step("Identity", [result.name], f"{result.name}/copy"))
        result.name += "/copy"


def alias_captures(graph: onnx.GraphProto, constants: Collection[str]) -> None:
    """A branch or loop does not wait for the copy of a tensor that the CPU reads too, so it reads an alias."""
    nodes = []
    for node in graph.node:
        inside = [inner for subgraph in subgraphs_of(node) for inner in graphs_in(subgraph)]
        steps = [each for inner in inside for each in inner.node]
        own = {name for each in steps for name in each.output}
        own |= {port.name for inner in inside for port in inner.input}
        own |= {tensor.name for inner in inside for tensor in inner.initializer}
        captured = {name for each in steps for name in each.input if name and name not in own and name not in constants}
        for each in steps:
            each.input[:] = [alias_for(node, name) if name in captured else name for name in each.input]
        nodes += [*(step("Identity", [name], alias_for(node, name)) for name in sorted(captured)), node]
    set_nodes(graph, nodes)


def squeeze_after_reducing(graph: onnx.GraphProto) -> None:
    """A reduction drops no axis of length 0."""
    nodes = []
    for node in graph.node:
        nodes.append(node)
        attributes = {attribute.name: attribute for attribute in node.attribute}
        if not node.op_type.startswith("Reduce") or "keepdims" not in attributes or attributes["keepdims"].i:
            continue
        result, axes = node.output[0], list(node.input[1:])
        if "axes" in attributes:
            axes = [integers(graph, f"{result}/axes", attributes["axes"].ints)]
        attributes["keepdims"].i, node.output[0] = 1, f"{result}/kept"
        squeeze = step("Squeeze", [node.output[0], *axes], result)
        squeeze.name += "_squeezed"
        nodes.append(squeeze)
    set_nodes(graph, nodes)
