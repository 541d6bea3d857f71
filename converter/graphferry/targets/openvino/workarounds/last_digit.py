"""Keep each rounding on the way to a step, such as a floor or a comparison, which shows the last digit.

OpenVINO divides by multiplying with a reciprocal, so floor(82 / 41) is 1. It also merges neighbouring steps.

Needed for: OpenVINO 2026.5
Test: layer_tests/targets/test_arithmetic_as_written.py
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOATS
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives import ieee, lookups, reductions
from graphferry.passes.analyses.copying import copied_into, copy_sources
from graphferry.passes.analyses.layers import layer_behind
from graphferry.passes.matching import operands
from graphferry.passes.rewriter import Rewriter
from graphferry.targets.common.opaque import opaque

_STEPS = (p.floor, f.ceil, f.round_, f.fmod, f.sign, lookups.bucketize)
_COMPARISONS = (p.equal, p.less, p.less_equal)
_ARITHMETIC = (p.add, p.sub, p.mul)
# Given the same operands, these give what TensorFlow gives.
_EXACT = (
    *_ARITHMETIC,
    p.div,
    p.neg,
    p.maximum,
    p.minimum,
    p.convert,
    f.abs_,
    f.relu,
    f.clamp,
    f.sqrt,
    p.reduce,
    opaque,
)


def _stepped(node: Node) -> Sequence[Value]:
    """The operands whose last digit may change the node's result."""
    op, inputs = node.primitive, node.inputs
    if not inputs or inputs[0].dtype not in FLOATS:
        return ()
    if op in _COMPARISONS:
        tests_finiteness = inputs[0] is inputs[1] or any(
            x.const is not None and np.isinf(x.const).all() for x in inputs
        )
        return () if tests_finiteness else inputs
    return inputs if op in _STEPS or (op is p.convert and node.attrs["dtype"] not in FLOATS) else ()


class _ExactSteps(Rewriter):
    def __init__(self, seen: set[Value], merged: set[Value]) -> None:
        super().__init__()
        self.seen, self.merged = seen, merged

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        op, result = node.primitive, node.outputs[0]
        if result in self.seen and op is p.div:
            return ieee.div(*inputs)
        if result in self.seen and op is reductions.mean:
            count = p.product(p.vector([p.dim(inputs[0], axis) for axis in node.attrs["axes"]]))
            return ieee.div(p.reduce(inputs[0], kind="sum", **node.attrs), p.cast(count, result.dtype))
        new = super().visit(node, inputs)
        return opaque(new) if result in self.merged else new


def keep_last_digits(graph: Graph) -> Graph:
    if not (stepped := [x for node in graph.walk() for x in _stepped(node)]):
        return graph
    sources = copy_sources(graph)
    for node in graph.walk():
        if node.primitive in _EXACT and node.outputs[0].dtype in FLOATS:
            sources[node.outputs[0]] = [x for x in node.inputs if x.dtype in FLOATS]
    seen = set(copied_into(stepped, sources))
    # After a layer the last digits differ anyway, and the bias is worth fusing.
    terms = copied_into((x for each in seen for x in operands(each, *_ARITHMETIC, p.div)), sources)
    merged = {x for x in terms if operands(x, *_ARITHMETIC) and not layer_behind(x)}
    divides = any(operands(x, p.div, reductions.mean) for x in seen)
    return _ExactSteps(seen, merged).run(graph) if merged or divides else graph
