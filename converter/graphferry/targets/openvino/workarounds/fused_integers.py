"""Integer steps that are exact alone, but that OpenVINO fuses with a neighbour and then computes in float32.

Needed for: OpenVINO 2026.5
Test: tests/runtime_faults/test_maths.py::test_openvino_fuses_integer_steps_into_floats
"""

from __future__ import annotations

from typing import Any

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import FIRST, as_written
from graphferry.ir.dtypes import BOOL, INT32, INTEGERS
from graphferry.ir.graph import Primitive
from graphferry.passes.analyses.sizes import comes_from_sizes
from graphferry.targets.common.workarounds import works_around, works_around_each
from graphferry.targets.openvino.workarounds.integers import EXACT_IN_FLOAT


def chooses_sizes(*operands: Value) -> bool:
    """Such a choice stays a Select, which shape inference can follow. Other integers are chosen by arithmetic."""
    return all(comes_from_sizes(x) and (x.const is None or _is_small(x)) for x in operands)


@works_around(p.where)
def where(condition: Value, if_true: Value, if_false: Value) -> Value | None:
    """A choice takes the precision of its condition, which is int32 only for a comparison of integers."""
    if if_true.dtype == BOOL:
        # A choice between booleans does not always compile.
        return (condition & if_true) | (~condition & if_false)
    node = condition.node
    if if_true.dtype not in INTEGERS or node is None or not chooses_sizes(condition, if_true, if_false):
        return None
    if node.primitive is p.logical_not:
        return p.where(node.inputs[0], if_false, if_true)
    if node.primitive in (p.equal, p.less, p.less_equal) and node.inputs[0].dtype in INTEGERS:
        return None
    with as_written():
        return p.where(p.cast(condition, INT32) > 0, if_true, if_false)


def _producer(x: Value) -> Primitive[..., Any] | None:
    """Past the steps that OpenVINO may find needless."""
    while x.node is not None and (x.node.primitive is p.convert or x.node.primitive.moves == FIRST):
        x = x.node.inputs[0]
    return None if x.node is None else x.node.primitive


def _is_small(x: Value) -> bool:
    return x.dtype == BOOL or (x.dtype in INTEGERS and x.within(-EXACT_IN_FLOAT, EXACT_IN_FLOAT))


@works_around_each(p.maximum, p.minimum)
def unclamped(op: Primitive[..., Any], a: Value, b: Value) -> Value | None:
    """A maximum and a minimum with constants become one Clamp, which turns the steps before it to float32."""
    x, bound = (a, b) if b.const is not None else (b, a)
    # An integer reduction is written with a maximum after it.
    opposites = (p.minimum,) if op is p.maximum else (p.maximum, p.reduce)
    if x.dtype not in INTEGERS or bound.const is None or _producer(x) not in opposites:
        return None
    with as_written():
        # A clamp of small sizes stays, since shape inference can follow it.
        if _is_small(op(x, bound)) and comes_from_sizes(x, _is_small):
            return None
    return p.where(x < bound if op is p.maximum else x > bound, bound, x)
