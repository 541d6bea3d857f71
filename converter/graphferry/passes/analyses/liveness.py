"""Which values nothing needs, or needs only for their shape."""

from __future__ import annotations

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p


def unused_values(graph: Graph) -> set[Value]:
    """The values that only feed such results. A loop's state is unused if only its own next value reads it."""
    if not any(node.subgraphs for node in graph.nodes):
        return set()
    needs: dict[Value, list[Value]] = {}
    for node in graph.walk():
        for position, output in enumerate(node.outputs):
            if node.primitive is p.branch:
                needs[output] = [node.inputs[0], *(arm.results[position] for arm in node.subgraphs)]
            elif node.primitive is p.while_:
                body = node.attrs["body"]
                needs[output] = [node.inputs[0], body.results[0], body.results[position + 1]]
                if position + 1 < len(body.parameters):
                    needs[output].append(node.inputs[position + 1])
                    needs[body.parameters[position + 1]] = [output]
            else:
                needs[output] = list(node.inputs)
    pending = [*graph.results, *graph.checks]
    while pending:
        pending.extend(needs.pop(pending.pop(), ()))
    return set(needs)


def only_measured(graph: Graph) -> set[Node]:
    """The nodes that are needed only for their shapes, and that a runtime may therefore not run."""
    read = {*graph.results, *graph.checks}
    for node in reversed(nodes := list(graph.walk())):
        if node.primitive is not p.shape_of and not read.isdisjoint(node.outputs):
            read.update(node.inputs, *(subgraph.results for subgraph in node.subgraphs))
    return {node for node in nodes if read.isdisjoint(node.outputs)}
