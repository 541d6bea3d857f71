"""Ops that choose elements by a condition."""

from __future__ import annotations

from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.oplib.selecting import select, true_positions


@translates("SelectV2")
def select_v2(condition: Value, if_true: Value, if_false: Value) -> Value:
    return p.where(condition, if_true, if_false)


translates("Select")(select)
translates("Where")(true_positions)
