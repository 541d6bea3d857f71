"""Which results of branches and loops nothing needs."""

from __future__ import annotations

from graphferry.ir import Graph, Value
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
