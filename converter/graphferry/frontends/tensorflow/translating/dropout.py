"""Fold what is computed from uniform random numbers and is the same for all of them: dropout that keeps everything."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import ml_dtypes
import numpy as np

from graphferry.frontends.tensorflow.translating.blocked import Blocked
from graphferry.ir import Array, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import BOOL, DType
from graphferry.oplib.arguments import sizes

UNIFORM_OPS = ("RandomUniform", "StatelessRandomUniform", "StatelessRandomUniformV2")
# Rounding included, each is monotonic in one operand while the other is fixed, so the ends of a range bound it.
_MONOTONIC: dict[str, Callable[..., Any]] = {
    "Add": operator.add, "AddV2": operator.add, "Sub": operator.sub, "Mul": operator.mul, "Floor": np.floor,
    "Less": operator.lt, "LessEqual": operator.le, "Greater": operator.gt, "GreaterEqual": operator.ge,
}  # fmt: skip


def fraction_bits(dtype: DType) -> int:
    return int(ml_dtypes.finfo(dtype).nmant)  # type: ignore[no-untyped-call]


class Between(Blocked):
    """Random numbers that lie between two `ends`."""

    def __init__(self, source: Blocked, shape: Value, ends: Array) -> None:
        super().__init__(source)
        self.shape, self.ends = shape, ends

    @classmethod
    def uniform(cls, source: Blocked, shape: Value, dtype: DType) -> Between:
        """TensorFlow draws from [1, 2) and subtracts 1."""
        return cls(source, shape, np.array([0, 1 - 2.0 ** -fraction_bits(dtype)], dtype))


def fold(op: str, inputs: Sequence[Any]) -> Value | Blocked | None:
    """The result of a node that has a blocked input, where more can be said than that it is blocked."""
    if op == "Select" and len(inputs) == 3 and isinstance(flag := inputs[0], Value) and flag.shape == ():
        return None if flag.const is None else inputs[1 if flag.const else 2]
    drawn = [x for x in inputs if isinstance(x, Between)]
    if op not in _MONOTONIC or len(drawn) != 1:
        return None
    operands = [
        x.ends if x is drawn[0] else x.const if isinstance(x, Value) and x.shape == () else None for x in inputs
    ]
    if any(each is None or each.dtype != drawn[0].ends.dtype for each in operands):
        return None
    with np.errstate(all="ignore"):
        ends = _MONOTONIC[op](*operands)
    if not np.isfinite(ends).all():
        return None
    if ends[:1].tobytes() == ends[1:].tobytes():
        return p.broadcast_to(p.constant(ends[0], ends.dtype), sizes(drawn[0].shape, "shape"))
    return None if ends.dtype == BOOL else Between(drawn[0], drawn[0].shape, ends)


def keeps_nothing(op: str, folded: object) -> bool:
    """Whether `fold` has given the mask of a dropout, and it is all zeros."""
    if op not in ("Floor", "GreaterEqual", "Greater", "Less") or not isinstance(folded, Value):
        return False
    mask = folded if folded.node is None else folded.node.inputs[0]
    return mask.const is not None and mask.const.size > 0 and not mask.const.any()
