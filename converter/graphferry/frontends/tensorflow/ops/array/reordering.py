"""Ops that put a tensor's elements in another order."""

from __future__ import annotations

import functools
import operator

from graphferry.frontends.registry import Role
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import BOOL
from graphferry.oplib.arguments import entries, is_number
from graphferry.oplib.reordering import (
    checked_axes,
    depth_to_space,
    flip,
    reverse_axes,
    reverse_sequence,
    space_to_depth,
)


@translates("Reverse")
def reverse(x: Value, flags: Value) -> Value:
    if not x.rank:
        return x
    p.check(p.dim(x, 0) > 0, "the tensor has no rows, which only ReverseV2 takes")
    return flip(x, [p.cast(flag, BOOL) for flag in entries(flags, "dims", x.rank)])


translates("ReverseV2")(reverse_axes)
translates("ReverseSequence", takes={"seq_lengths": Role.INDEX})(reverse_sequence)


@translates("Roll")
def roll(x: Value, shift: Value, axis: Value) -> Value:
    p.check_same_shape(shift, axis, "shift and axis differ in shape")
    axes = entries(p.flatten(checked_axes(x, axis)), "axis")
    shifts = entries(p.flatten(shift), "shift", len(axes))
    for each in range(x.rank):
        length = p.dim(x, each)
        period = p.maximum(length, 1)
        mine = [
            p.where(p.equal(at, each), amount % period, 0)
            for at, amount in zip(axes, shifts, strict=True)
            if not is_number(p.equal(at, each), 0)
        ]
        if mine:
            cut = length - functools.reduce(operator.add, mine) % period
            halves = p.slice_(x, [cut], [p.END], axes=[each]), p.slice_(x, [0], [cut], axes=[each])
            x = p.reshape_like(p.concat(*halves, axis=each), x)
    return x


@translates("InvertPermutation")
def invert_permutation(x: Value) -> Value:
    p.check(p.equal(p.rank(x), 1), "a permutation must be a vector")
    count = p.size(x)
    writers = p.last_writer(p.checked_indices(p.flatten(x), count, "an element of the permutation"), count)
    return p.cast(p.after(writers - 1, p.check(writers > 0, "an element of the permutation occurs twice")), x.dtype)


translates("SpaceToDepth")(space_to_depth)
translates("DepthToSpace")(depth_to_space)
