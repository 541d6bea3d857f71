"""What the steps before a float say of its sign."""

from __future__ import annotations

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives import spatial
from graphferry.ir.primitives.rearranging import pad
from graphferry.passes.matching import number_of


def is_never_negative(x: Value) -> bool:
    """As after a ReLU, which most layers follow."""
    if (node := x.node) is None:
        return False
    if node.primitive is pad:
        return number_of(node.inputs[2]) == 0 and is_never_negative(node.inputs[0])
    if node.primitive in (p.transpose, p.reshape, spatial.max_pool):
        return is_never_negative(node.inputs[0])
    return node.primitive is f.relu or (node.primitive is f.clamp and node.attrs["low"] >= 0)
