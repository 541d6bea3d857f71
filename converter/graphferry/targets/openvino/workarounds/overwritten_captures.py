"""An element-wise kernel may write over a view of what its loop has captured, and the next iteration reads that.

OpenVINO also makes such views itself: it moves an Unsqueeze in front of a step on scalars. A convolution
writes over the tensor that is added to its result.

Needed for: OpenVINO 2026.5
Test: tests/runtime_faults/test_control.py::test_openvino_writes_over_what_a_loop_has_captured
"""

from __future__ import annotations

from graphferry.ir import Graph, Node, Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import STRING
from graphferry.passes.analyses.layers import follows_a_convolution


def _may_be_viewed(node: Node) -> tuple[Value, ...]:
    """A gather or slice at a position that varies is a copy."""
    op = node.primitive
    if op.elementwise:
        return tuple(x for x in node.inputs if x.shape == ())
    if op.moves is None or (op in (p.gather, p.slice_) and any(x.const is None for x in node.inputs[1:])):
        return ()
    return node.inputs[op.moves]


def captures_to_copy(body: Graph) -> list[Value]:
    """In each iteration. Element-wise kernels work in place only on static shapes, which a view can give a tensor."""
    at_risk = set[Value]()
    for node in reversed(body.nodes):
        view = node.outputs[0]
        is_overwritten = view in at_risk or shapes.static(view.shape) is not None
        at_risk.update(x for x in _may_be_viewed(node) if is_overwritten or shapes.static(x.shape) is not None)
        if node.primitive is p.add and any(map(follows_a_convolution, node.inputs)):
            at_risk.update(node.inputs)
    return [x for x in body.captures if x in at_risk and x.const is None and x.dtype != STRING and not x.is_empty]
