"""What is computed from shapes alone."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from graphferry.ir import Node, Symbol, Value, shapes
from graphferry.ir import primitives as p


def comes_from_sizes(x: Value, on_the_way: Callable[[Value], bool] = lambda _: True) -> bool:
    """Whether only constants and shapes go into `x`, by steps whose results all satisfy `on_the_way`."""
    pending, seen = [x], {x}
    while pending:
        value = pending.pop()
        if value.const is not None or (value.node is not None and value.node.primitive is p.shape_of):
            continue
        if value.elements is not None and None not in value.elements.flat:
            continue
        if value.node is None or value.holds_data:
            x.holds_data = True
            return False
        if not on_the_way(value):
            return False
        pending.extend(source for source in value.node.inputs if source not in seen)
        seen.update(value.node.inputs)
    return True


def sizes_read(values: Iterable[Value]) -> set[Symbol]:
    """The sizes that these values are worked out from, short of those behind an open-sized tensor."""
    pending, seen, found = list(values), set(), set()
    while pending:
        value = pending.pop()
        if value.elements is not None:
            found.update(shapes.factorize(size for size in value.elements.flat if isinstance(size, Symbol))[1])
        node = value.node
        if node is not None and node.primitive is not p.shape_of and node not in seen:
            seen.add(node)
            if value.elements is None or node.primitive is not p.gather:
                pending.extend(x for x in node.inputs if shapes.static(x.shape) is not None)
    return found


def unproven_sizes(node: Node) -> list[tuple[int, int]]:
    """For each size in a concat that may differ from the first part's: a part that has it, and the axis."""
    if node.primitive is not p.concat or any(part.shape is None for part in node.inputs):
        return []
    first = node.inputs[0].dims
    places = {(axis, dim): i for i, part in enumerate(node.inputs) for axis, dim in enumerate(part.dims)}
    return [(i, axis) for (axis, dim), i in places.items() if axis != node.attrs["axis"] and dim != first[axis]]
