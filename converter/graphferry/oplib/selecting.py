"""Choose elements by a condition."""

from __future__ import annotations

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import BOOL
from graphferry.ir.primitives.rearranging import argwhere
from graphferry.support.errors import InvalidGraphError


def select(condition: Value, if_true: Value, if_false: Value) -> Value:
    """Nothing broadcasts here, but a scalar chooses the whole tensor and a vector chooses rows."""
    p.check_same_shape(if_true, if_false, "the two choices differ in shape")
    have, want = p.rank(condition), p.rank(if_true)
    cause = "the condition is no scalar, and has neither the shape of the choices nor one value for each row"
    p.check(((have <= 1) & (have <= want)) | p.equal(have, want), cause)
    p.check_shape(p.shape_of(condition), p.dims(if_true, 0, have), cause)
    padded = p.gather(p.vector([p.shape_of(condition), 1]), p.minimum(p.arange(want), have))
    condition = condition if condition.shape == () else p.reshape(condition, padded)
    return p.where(condition, if_true, if_false)


def true_positions(condition: Value) -> Value:
    if condition.shape == ():
        raise InvalidGraphError("the condition must be at least a vector.")
    mask = condition if condition.dtype == BOOL else p.not_equal(condition, 0)
    if mask.shape is not None:
        return argwhere(mask)
    p.check(p.rank(mask) > 0, "the condition must be at least a vector")
    return p.unravel(p.nonzero(p.flatten(mask)), p.shape_of(mask))
