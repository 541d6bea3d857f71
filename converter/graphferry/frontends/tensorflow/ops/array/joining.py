"""Ops that join tensors along an axis, or take them apart."""

from __future__ import annotations

import itertools

from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.oplib.arguments import known_int
from graphferry.oplib.splitting import split, split_v, unpack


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


translates("Unpack")(unpack)
translates("Split")(split)
translates("SplitV")(split_v)
