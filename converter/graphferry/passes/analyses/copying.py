"""Where a value's elements were copied from."""

from __future__ import annotations

from collections.abc import Iterable

from graphferry.ir import Graph, Value
from graphferry.ir import primitives as p

Sources = dict[Value, list[Value]]


def copy_sources(graph: Graph) -> Sources:
    """For each value, those whose elements are moved into it, through branches and loops too."""
    sources: Sources = {}
    for node in graph.walk():
        for position, output in enumerate(node.outputs):
            if node.primitive is p.branch:
                sources[output] = [subgraph.results[position] for subgraph in node.subgraphs]
            elif node.primitive is p.while_:
                body = node.attrs["body"]
                sources[output] = [body.results[position + 1]]
                if position + 1 < len(body.parameters):
                    sources[output] = [body.parameters[position + 1]]
                    sources[body.parameters[position + 1]] = [node.inputs[position + 1], body.results[position + 1]]
            elif node.primitive.moves is not None:
                sources[output] = list(node.inputs[node.primitive.moves])
    return sources


def copied_into(values: Iterable[Value], sources: Sources) -> dict[Value, None]:
    """The values and all that they come from, as an ordered set."""
    found = dict.fromkeys(values)
    pending = list(found)
    while pending:
        for source in sources.get(pending.pop(), ()):
            if source not in found:
                found[source] = None
                pending.append(source)
    return found
