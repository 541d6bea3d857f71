"""Warn of a graph that OpenVINO will take long to load, in whatever form it is written."""

from __future__ import annotations

from graphferry.ir import Graph, Node
from graphferry.ir import primitives as p
from graphferry.support.diagnostics import warn
from graphferry.support.errors import printable

# These take a second and about ten. The time doubles with each further level, and grows with the nodes.
MOST_NESTED_BRANCHES, MOST_NODES = 16, 10_000


def _levels(node: Node) -> int:
    return (node.primitive is p.branch) + max(map(nested_branches, node.subgraphs), default=0)


def nested_branches(graph: Graph) -> int:
    """How many Ifs lie within one another."""
    return max(map(_levels, graph.nodes), default=0)


def warn_of_slow_loading(graph: Graph) -> None:
    if (levels := nested_branches(graph)) > MOST_NESTED_BRANCHES:
        text = (
            f"'{printable(max(graph.nodes, key=_levels).origin)}' nests {levels} branches, and OpenVINO's time to load "
            f"doubles with each, from a second at {MOST_NESTED_BRANCHES}; write some as tf.where, or convert to ONNX"
        )
        warn(text)
    if (count := sum(1 for _ in graph.walk())) > MOST_NODES:
        text = (
            f"the IR has {count:,} operators or more, and OpenVINO takes up to a second to load each thousand; "
            "write repeated steps as a tf.while_loop"
        )
        warn(text)
