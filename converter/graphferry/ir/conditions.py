"""What a check that has passed tells of a value, read from the check's own condition."""

from __future__ import annotations

from collections.abc import Iterator

from graphferry.ir import dtypes
from graphferry.ir.builder import elements_of
from graphferry.ir.graph import Bounds, Node, Value
from graphferry.ir.shapes import Symbol

_END = 2**63 - 1
_FIRST, _LAST, _BUT_LAST, _BUT_FIRST = (0, 1), (-1, _END), (0, -1), (1, _END)


def _is_whole(part: Value, node: Node) -> bool:
    """Whether no element of an operand is lost by broadcasting it against an empty one."""
    others_are_scalars = all(other is part or other.shape == () for other in node.inputs)
    return others_are_scalars or (part.shape is not None and part.shape == node.outputs[0].shape)


def passed_tests(token: Value) -> Iterator[Node]:
    """The nodes whose result is true throughout once the token has been computed."""
    pending = [token]
    while pending:
        node = pending.pop().node
        if node is None:
            continue
        op = node.primitive.name
        if op in ("add", "enforce", "enforce_columns", "assume") or (op == "reduce" and node.attrs["kind"] == "all"):
            pending.extend(node.inputs)
        elif op == "logical_and":
            pending.extend(part for part in node.inputs if _is_whole(part, node))
        else:
            yield node


def same_numbers_as(x: Value) -> Value:
    """The first tensor that holds the same numbers."""
    while x.node is not None:
        op, first = x.node.primitive.name, x.node.inputs[0]
        is_integer = {first.dtype, x.dtype} <= dtypes.INTEGERS
        widens = op == "convert" and is_integer and first.within(*dtypes.limits(x.dtype))
        if not widens and op not in ("after", "reshape", "squeeze", "unsqueeze"):
            break
        x = first
    return x


def _span(part: Value, x: Value) -> tuple[int, int] | None:
    """The start and stop with which `part` is a slice of the vector `x`."""
    node = same_numbers_as(part).node
    if node is None or node.primitive.name != "slice" or node.attrs["steps"] != (1,):
        return None
    whole, start, stop = node.inputs
    if len(whole.shape or ()) != 1 or same_numbers_as(whole) is not x or start.const is None or stop.const is None:
        return None
    return start.const.item(), stop.const.item()


def sorted_vectors(token: Value) -> list[Value]:
    """Those that the token's checks have found to ascend."""
    found = []
    for node in passed_tests(token):
        part = same_numbers_as(node.inputs[0]).node if node.primitive.name == "less_equal" else None
        x = same_numbers_as(part.inputs[0]) if part is not None else None
        if x is not None and [_span(each, x) for each in node.inputs] == [_BUT_LAST, _BUT_FIRST]:
            found.append(x)
    return found


def proven_by(token: Value, x: Value) -> tuple[Bounds, Symbol | None]:
    """The bounds of `x`, and a size that it is below, given that the token's checks have passed."""
    (low, high), below, x = x.bounds, x.below, same_numbers_as(x)
    tests = [node for node in passed_tests(token) if node.primitive.name in ("in_range", "less", "less_equal", "equal")]
    is_sorted = x in sorted_vectors(token)

    def stands_for(part: Value, node: Node, end: tuple[int, int]) -> bool:
        """In a sorted vector, what limits one end limits every element."""
        is_x = same_numbers_as(part) is x or (is_sorted and _span(part, x) == end)
        return is_x and part.dtype in dtypes.INTEGERS and _is_whole(part, node)

    for node in tests:
        op, (a, b) = node.primitive.name, node.inputs
        if op == "in_range":
            if same_numbers_as(a) is x:
                low, high = max(low, 0), min(high, b.bounds[1] - 1)
                size = None if (known := elements_of(b)) is None else known.item()
                below = size if isinstance(size, Symbol) else below
            continue
        for lesser, greater in [(a, b), (b, a)] if op == "equal" else [(a, b)]:
            if stands_for(lesser, node, _LAST):
                high = min(high, greater.bounds[1] - (op == "less"))
            if stands_for(greater, node, _FIRST):
                low = max(low, lesser.bounds[0] + (op == "less"))
    # Only an empty tensor passes checks that leave no number.
    return (low, high) if low <= high else (0, 0), below
