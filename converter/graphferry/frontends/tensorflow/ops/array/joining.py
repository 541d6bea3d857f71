"""Ops that join tensors along an axis, or take them apart."""

from __future__ import annotations

import functools
import itertools
import operator

from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT64
from graphferry.oplib.arguments import entries, known_int


@translates("ConcatV2")
def concat_v2(parts: list[Value], axis: Value) -> Value:
    return p.concat(*parts, axis=known_int(axis, "the axis"))


@translates("Concat")
def concat(axis: Value, parts: list[Value]) -> Value:
    return concat_v2(parts, axis)


@translates("ParallelConcat", ignores=["shape"])
def parallel_concat(parts: list[Value]) -> Value:
    p.check(p.equal(p.vector([p.dim(part, 0) for part in parts]), 1), "each part must have one row")
    return p.concat(*parts, axis=0)


@translates("ConcatOffset")
def concat_offset(axis: Value, part_shapes: list[Value]) -> list[Value]:
    first = part_shapes[0]
    count = p.dim(first, 0)
    on_axis = p.equal(p.arange(count), p.checked_indices(p.wrap_negative(p.as_size(axis), count), count, "the axis"))
    for shape in part_shapes[1:]:
        p.check_shape(p.where(on_axis, 0, shape), p.where(on_axis, 0, first), "the shapes differ off the axis")
    lengths = [p.where(on_axis, shape, 0) for shape in part_shapes[:-1]]
    return list(itertools.accumulate(lengths, initial=p.zeros([count], first.dtype)))


@translates("Pack")
def pack(parts: list[Value], *, axis: int) -> Value:
    return p.stack(parts, axis)


@translates("Unpack")
def unpack(x: Value, *, num: int, axis: int) -> list[Value]:
    token = p.check(p.equal(p.dim(x, axis), num), f"the size of axis {axis} is not {num}")
    return [p.gather(x, p.after(p.as_size(position), token), axis=axis) for position in range(num)]


@translates("Split")
def split(axis: Value, x: Value, *, num_split: int) -> list[Value]:
    at = known_int(axis, "the axis")
    length = p.dim(x, at)
    each = length // num_split
    p.check(p.equal(each * num_split, length), f"the size of axis {at} is not a multiple of {num_split}")
    return _pieces(x, [each] * num_split, at)


@translates("SplitV")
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
