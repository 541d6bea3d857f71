"""A scatter works in place. On an input, it may write into the caller's array, and later into that array once freed.

In a loop it may write into a captured tensor, which the next iteration reads.

Needed for: OpenVINO 2026.5
Test: tests/runtime/test_serving.py::test_a_scatter_leaves_the_callers_arrays_alone
"""

from __future__ import annotations

from graphferry.ir import Graph, Value
from graphferry.ir import primitives as p
from graphferry.passes.matching import looked_through
from graphferry.targets.openvino.operators import Output

# What OpenVINO may run as a view of its first operand, or drop.
_VIEWS = ("Broadcast", "Convert", "Gather", "Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze")


def may_be_an_input(x: Output) -> bool:
    node = x.get_node()
    while node.get_type_name() in _VIEWS:
        node = node.input_value(0).get_node()
    return bool(node.get_type_name() == "Parameter")


def is_loop_state(x: Value, graph: Graph) -> bool:
    """That is written anew for each iteration, so a scatter may have it."""
    return graph.scope.parent is not None and looked_through(x, p.reshape, p.squeeze, p.unsqueeze) in graph.parameters
