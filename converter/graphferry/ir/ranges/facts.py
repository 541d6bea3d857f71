"""What a condition that holds says of a graph's integers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INTEGERS
from graphferry.ir.graph import Node, Value


class AtMost(NamedTuple):
    """Each element of `lesser`, plus `gap`, is at most its partner in `greater`."""

    lesser: Value | None  # None stands for 0
    greater: Value
    gap: int = 0


def comparisons(tests: Iterable[Node]) -> Iterator[AtMost]:
    """For nodes whose results are true."""
    for node in tests:
        op = node.primitive
        if op not in (p.in_range, p.less, p.less_equal, p.equal) or node.inputs[0].dtype not in INTEGERS:
            continue
        a, b = node.inputs
        yield AtMost(a, b, gap=int(op in (p.in_range, p.less)))
        if op is p.in_range:
            yield AtMost(None, a)
        elif op is p.equal:
            yield AtMost(b, a)


def implied_by(condition: Value, *, is_true: bool) -> Iterator[AtMost]:
    """For the elements at which an element-wise condition has this value."""
    if (node := condition.node) is None:
        return
    op = node.primitive
    if op is p.unsqueeze and is_true and (inner := node.inputs[0].node) and inner.attrs.get("kind") == "all":
        if inner.attrs["axes"] == node.attrs["axes"]:  # one answer for each row, put back beside that row
            yield from implied_by(inner.inputs[0], is_true=True)
    elif op is p.logical_not:
        yield from implied_by(node.inputs[0], is_true=not is_true)
    elif op is (p.logical_and if is_true else p.logical_or):
        for part in node.inputs:
            yield from implied_by(part, is_true=is_true)
    elif is_true:
        yield from comparisons([node])
    elif op in (p.less, p.less_equal) and node.inputs[0].dtype in INTEGERS:
        yield AtMost(node.inputs[1], node.inputs[0], gap=int(op is p.less_equal))
