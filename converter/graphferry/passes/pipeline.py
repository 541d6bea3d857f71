"""The passes that run for both targets, in order."""

from __future__ import annotations

from graphferry.ir import Graph
from graphferry.passes.complex_numbers import split_complex


def simplify(graph: Graph) -> Graph:
    return split_complex(graph)
