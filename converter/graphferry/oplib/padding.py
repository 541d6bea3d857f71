"""Pad with a constant, or with a mirror image."""

from __future__ import annotations

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives.rearranging import pad
from graphferry.oplib.arguments import is_number, scalar, sizes


def ranked_by_paddings(x: Value, paddings: Value) -> Value:
    """`paddings` has a row for each axis, and so tells a rank that is otherwise unknown."""
    count = p.dim(paddings, 0).const
    return x if x.shape is not None or count is None else p.reshape(x, p.reshape(p.shape_of(x), [int(count)]))


def padding_widths(x: Value, paddings: Value) -> Value:
    """Every width before, then every width after."""
    p.check_shape(p.shape_of(paddings), [x.rank, 2], "paddings is not one pair for each axis")
    pairs = p.reshape(p.as_size(paddings), [x.rank, 2])
    return sizes(p.flatten(p.transpose(pairs, perm=[1, 0])), "paddings")


def pad_with(x: Value, paddings: Value, fill: Value) -> Value:
    x = ranked_by_paddings(x, paddings)
    return pad(x, padding_widths(x, paddings), scalar(fill, "the constant"))


def mirror_pad(x: Value, paddings: Value, *, mode: str) -> Value:
    x = ranked_by_paddings(x, paddings)
    widths, skip = padding_widths(x, paddings), int(mode == "REFLECT")
    for axis in range(x.rank):
        before, after, length = p.gather(widths, axis), p.gather(widths, x.rank + axis), p.dim(x, axis)
        p.check(p.maximum(before, after) <= length - skip, "a padding is wider than what there is to mirror")
        if is_number(before, 0) and is_number(after, 0):
            continue
        first = p.slice_(x, [skip], [before + skip], axes=[axis])
        last = p.slice_(x, [length - skip - after], [length - skip], axes=[axis])
        first, last = (p.slice_(edge, [-1], [-p.END], axes=[axis], steps=[-1]) for edge in (first, last))
        x = p.concat(first, x, last, axis=axis)
    return x
