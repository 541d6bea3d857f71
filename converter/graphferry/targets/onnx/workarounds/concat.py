"""onnxruntime's Concat does not look at the shape of an empty part, and leaves its share of the result unwritten."""

from __future__ import annotations

from graphferry.ir import Graph
from graphferry.passes.joins import check_joins
from graphferry.passes.sizes import share_sizes


def check_joined_parts(graph: Graph) -> Graph:
    checked = check_joins(graph, graph.walk())
    return graph if checked is graph else share_sizes(checked)
