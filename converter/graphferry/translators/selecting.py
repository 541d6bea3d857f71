"""Ops that choose elements by a condition."""

from __future__ import annotations

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import BOOL, INT64
from graphferry.ir.primitives.rearranging import coordinates
from graphferry.translators.registry import translates


@translates("SelectV2")
def select_v2(condition: Value, if_true: Value, if_false: Value) -> Value:
    return p.where(condition, if_true, if_false)


@translates("Select")
def select(condition: Value, if_true: Value, if_false: Value) -> Value:
    """Nothing broadcasts here, but a scalar chooses the whole tensor and a vector chooses rows."""
    p.check_same_shape(if_true, if_false, "the two choices differ in shape")
    have, want = p.rank(condition), p.rank(if_true)
    cause = "the condition is no scalar, and has neither the shape of the choices nor one value for each row"
    token = p.check(((have <= 1) & (have <= want)) | p.equal(have, want), cause)
    p.check_shape(p.shape_of(condition), p.dims(if_true, 0, have), cause)
    with p.counting():
        condition = p.reshape(condition, [p.shape_of(condition), p.full([p.after(want - have, token)], 1, INT64)])
    return p.where(condition, if_true, if_false)


@translates("Where")
def where(condition: Value) -> Value:
    mask = condition if condition.dtype == BOOL else p.not_equal(condition, 0)
    return coordinates(mask) if mask.rank else p.zeros([p.cast(mask, INT64), 0], INT64)
