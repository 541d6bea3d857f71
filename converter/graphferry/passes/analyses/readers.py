"""Who reads each value, and which values a request has a say in."""

from __future__ import annotations

from collections import defaultdict
from typing import TypeAlias

from graphferry.ir import Graph, Node, Value

Readers: TypeAlias = dict[Value, list[Node | None]]


def readers_of(graph: Graph) -> Readers:
    """None stands for a graph that returns the value."""
    readers: Readers = defaultdict(list)
    nodes = list(graph.walk())
    for node in nodes:
        for x in node.inputs:
            readers[x].append(node)
    for each in (graph, *(subgraph for node in nodes for subgraph in node.subgraphs)):
        for x in each.results:
            readers[x].append(None)
    return readers


def computed_at_load(graph: Graph) -> set[Value]:
    """What is computed from constants alone. It was too large to fold, and the runtimes do so when they load it."""
    found: set[Value] = set()
    for node in graph.walk():
        if node.inputs and all(x.const is not None or x in found for x in node.inputs):
            found.update(node.outputs)
    return found
