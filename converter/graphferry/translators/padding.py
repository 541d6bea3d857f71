"""Pad and MirrorPad."""

from __future__ import annotations

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives.rearranging import pad
from graphferry.translators.arguments import is_number, scalar, sizes
from graphferry.translators.registry import translates


def _widths(x: Value, paddings: Value) -> Value:
    """Every width before, then every width after."""
    token = p.check_shape(p.shape_of(paddings), [x.rank, 2], "paddings is not one pair for each axis")
    pairs = p.reshape(p.as_size(paddings), p.after(p.vector([x.rank, 2]), token))
    return sizes(p.flatten(p.transpose(pairs, perm=[1, 0])), "paddings")


@translates("Pad")
def pad_v1(x: Value, paddings: Value) -> Value:
    return pad(x, _widths(x, paddings))


@translates("PadV2")
def pad_v2(x: Value, paddings: Value, fill: Value) -> Value:
    return pad(x, _widths(x, paddings), scalar(fill, "the constant"))


@translates("MirrorPad")
@p.counting()
def mirror_pad(x: Value, paddings: Value, *, mode: str) -> Value:
    widths, skip = _widths(x, paddings), int(mode == "REFLECT")
    for axis in range(x.rank):
        before, after, length = p.gather(widths, axis), p.gather(widths, x.rank + axis), p.dim(x, axis)
        if is_number(before, 0) and is_number(after, 0):
            continue
        p.check(p.maximum(before, after) <= length - skip, "a padding is wider than what there is to mirror")
        first = p.slice_(x, [skip], [before + skip], axes=[axis])
        last = p.slice_(x, [length - skip - after], [length - skip], axes=[axis])
        first, last = (p.slice_(edge, [-1], [-p.END], axes=[axis], steps=[-1]) for edge in (first, last))
        x = p.concat(first, x, last, axis=axis)
    return x
