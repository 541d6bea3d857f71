"""Tell a graph that trains."""

from __future__ import annotations

import re

from graphferry.frontends.tensorflow.reading.graph import SourceGraph, SourceNode
from graphferry.frontends.tensorflow.registry import is_writer

OPTIMIZER = re.compile(r"(Resource)?(Sparse)?Apply[A-Z]\w+")


_GRADIENTS = re.compile(r"(^|/)gradients(_\d+)?/")


def trains(node: SourceNode) -> bool:
    return bool(OPTIMIZER.fullmatch(node.op) or _GRADIENTS.search(node.name))


def is_trained(graph: SourceGraph) -> bool:
    """Whether an optimizer, or any step that follows a gradient, writes a variable."""
    training = graph.downstream(graph.nodes.values(), trains)
    return any(is_writer(graph.nodes[name].op) for name in training)
