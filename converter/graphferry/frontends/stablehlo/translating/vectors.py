"""With symbolic sizes, JAX computes starts and widths as vectors. Element by element, most of that is known."""

from __future__ import annotations

from graphferry.ir import Value
from graphferry.ir import primitives as p

_DEEPEST = 12  # steps that are looked through


def _element(x: Value, position: int, depth: int) -> Value:
    """In row-major order."""
    node = x.node
    if x.rank == 0:
        return x
    if node is None or not depth:
        return p.gather(p.flatten(x), position)
    if node.primitive in (p.reshape, p.unsqueeze):
        return _element(node.inputs[0], position, depth - 1)
    if node.primitive is p.concat and node.attrs["axis"] == 0:
        for part in node.inputs:
            if position < (count := _count(part)):
                return _element(part, position, depth - 1)
            position -= count
    if node.primitive.elementwise and all(each.shape in ((), x.shape) for each in node.inputs):
        result: Value = node.primitive(*(_element(each, position, depth - 1) for each in node.inputs), **node.attrs)
        return result
    return p.gather(p.flatten(x), position)


def _count(x: Value) -> int:
    count = p.size(x).const
    assert count is not None
    return int(count)


def scalars_of(x: Value) -> list[Value]:
    """Each element of a short integer tensor of known shape."""
    return [_element(x, position, _DEEPEST) for position in range(_count(x))]
