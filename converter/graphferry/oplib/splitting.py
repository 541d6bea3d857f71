"""Take a tensor apart along an axis."""

from __future__ import annotations

import functools
import itertools
import operator

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT64
from graphferry.oplib.arguments import entries, known_int


def unpack(x: Value, *, num: int, axis: int) -> list[Value]:
    token = p.check(p.equal(p.dim(x, axis), num), f"the size of axis {axis} is not {num}")
    return [p.gather(x, p.after(p.as_size(position), token), axis=axis) for position in range(num)]


def split(axis: Value, x: Value, *, num_split: int) -> list[Value]:
    at = known_int(axis, "the axis")
    length = p.dim(x, at)
    each = length // num_split
    p.check(p.equal(each * num_split, length), f"the size of axis {at} is not a multiple of {num_split}")
    return _pieces(x, [each] * num_split, at)


def split_v(x: Value, size_splits: Value, axis: Value, *, num_split: int) -> list[Value]:
    at, given = known_int(axis, "the axis"), entries(size_splits, "size_splits", num_split)
    rest = p.dim(x, at) - functools.reduce(operator.add, [p.maximum(size, 0) for size in given])
    open_count = functools.reduce(operator.add, [p.cast(p.equal(size, -1), INT64) for size in given])
    adds_up = p.where(p.equal(open_count, 1), p.minimum(rest, 0), rest)
    valid = p.all_(size_splits >= -1) & (open_count <= 1) & p.equal(adds_up, 0)
    p.check(valid, f"size_splits does not add up to the size of axis {at}")
    return _pieces(x, [p.where(p.equal(size, -1), rest, size) for size in given], at)


def _pieces(x: Value, lengths: list[Value], axis: int) -> list[Value]:
    ends = list(itertools.accumulate(lengths, initial=p.as_size(0)))
    return [p.slice_(x, [start], [stop], axes=[axis]) for start, stop in itertools.pairwise(ends)]
