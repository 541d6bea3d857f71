"""Nodes that are needed only for their shape. No runtime runs them, so none would see that their operands clash."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence

from graphferry.frontends.tensorflow.reading.graph import SourceNode, Tensor
from graphferry.frontends.tensorflow.registry import measures
from graphferry.ir import Value
from graphferry.ir import primitives as p


def only_measured(nodes: Sequence[SourceNode], results: Iterable[Tensor]) -> set[str]:
    """`nodes` have their producers first."""
    read, measured = {tensor.node for tensor in results}, set[str]()
    for node in reversed(nodes):
        is_unread = node.name in measured and node.name not in read
        (measured if is_unread or measures(node.op) else read).update(tensor.node for tensor in node.inputs)
    return measured - read


def check_broadcasts(results: Iterable[object], inputs: Sequence[object]) -> None:
    """Of the element-wise steps that lead from a node's inputs to its results."""
    pending = [x for x in results if isinstance(x, Value)]
    seen = {x for x in inputs if isinstance(x, Value)}
    for value in pending:
        if value in seen or value.node is None or not value.node.primitive.elementwise:
            continue
        seen.add(value)
        pending += value.node.inputs
        for a, b in itertools.combinations([x for x in value.node.inputs if x.shape is not None], 2):
            for axis in range(-min(a.rank, b.rank), 0):
                if len({a.dims[axis], b.dims[axis]} - {1}) > 1:
                    first, second = p.dim(a, axis), p.dim(b, axis)
                    fits = p.equal(first, second) | p.equal(first, 1) | p.equal(second, 1)
                    p.check(fits, "the shapes do not broadcast")
