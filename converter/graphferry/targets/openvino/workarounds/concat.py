"""Inputs that are joined in place into an output crash the process if their shapes differ and one is empty.

Needed for: OpenVINO 2026.5
Test: layer_tests/targets/test_sizes.py::test_an_empty_operand_has_to_fit_too
"""

from __future__ import annotations

from graphferry.ir import Graph
from graphferry.ir import primitives as p
from graphferry.passes.analyses.sizes import unproven_sizes
from graphferry.passes.matching import looked_through
from graphferry.targets.common.opaque import hide


def copy_joined_outputs(graph: Graph) -> Graph:
    joined = set()
    for result in graph.results:
        x = looked_through(result, p.reshape, p.squeeze, p.unsqueeze)
        if x.node is not None and unproven_sizes(x.node) and all(d == 1 for d in x.dims[: x.node.attrs["axis"]]):
            joined.add(x)
    return hide(graph, joined)
