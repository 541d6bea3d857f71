"""Once OpenVINO knows the sizes, it takes what comes from them for a constant, also behind steps that it cannot fold.

Whatever gets its shape from such a step is then a constant of an open shape, which does not compile. OpenVINO also
drops the side of a choice that a constant condition does not take, and so never sees whether the sizes there fit.
And it runs a check of constants while it loads the file, even in a branch that no request takes.

Needed for: OpenVINO 2026.5
Test: tests/runtime_faults/test_combinations.py::test_a_constant_of_dynamic_shape_does_not_compile
"""

from __future__ import annotations

from graphferry.ir import Node, Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.primitives import spatial
from graphferry.ir.primitives.joined import enforce_columns
from graphferry.ir.primitives.lookups import bucketize
from graphferry.ir.primitives.ordering import unique
from graphferry.passes.analyses.sizes import comes_from_sizes, sizes_read

_NOT_FOLDED = {p.bitwise_and, p.bitwise_or, p.bitwise_xor, p.cumsum, bucketize, unique}
_NOT_FOLDED |= {spatial.convolve, spatial.convolve_transposed, spatial.average_pool}


def _comes_from_constants(x: Value) -> bool:
    return comes_from_sizes(x, lambda step: shapes.static(step.shape) is not None) and not sizes_read([x])


def must_vary(node: Node) -> bool:
    """Whether OpenVINO has to think that the node's first operand changes with each request."""
    if node.primitive is p.where and (condition := node.inputs[0].const) is not None:
        return bool(condition.all() or not condition.any())
    if node.primitive in (p.enforce, enforce_columns):
        return _comes_from_constants(node.inputs[0])
    return node.primitive in _NOT_FOLDED and all(map(comes_from_sizes, node.inputs))
