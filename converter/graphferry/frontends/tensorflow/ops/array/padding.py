"""Pad and MirrorPad."""

from __future__ import annotations

from graphferry.frontends.registry import Role
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives.rearranging import pad
from graphferry.oplib.arguments import is_number, scalar, sizes


def _ranked(x: Value, paddings: Value) -> Value:
    """`paddings` has a row for each axis, and so tells a rank that is otherwise unknown."""
    count = p.dim(paddings, 0).const
    return x if x.shape is not None or count is None else p.reshape(x, p.reshape(p.shape_of(x), [int(count)]))


def _widths(x: Value, paddings: Value) -> Value:
    """Every width before, then every width after."""
    p.check_shape(p.shape_of(paddings), [x.rank, 2], "paddings is not one pair for each axis")
    pairs = p.reshape(p.as_size(paddings), [x.rank, 2])
    return sizes(p.flatten(p.transpose(pairs, perm=[1, 0])), "paddings")


@translates("Pad", takes={"paddings": Role.SIZE})
def pad_v1(x: Value, paddings: Value) -> Value:
    return pad_v2(x, paddings, p.zero(x.dtype))


@translates("PadV2", takes={"paddings": Role.SIZE})
def pad_v2(x: Value, paddings: Value, fill: Value) -> Value:
    x = _ranked(x, paddings)
    return pad(x, _widths(x, paddings), scalar(fill, "the constant"))


@translates("MirrorPad")
def mirror_pad(x: Value, paddings: Value, *, mode: str) -> Value:
    x = _ranked(x, paddings)
    widths, skip = _widths(x, paddings), int(mode == "REFLECT")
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


@translates("MirrorPadGrad")
def mirror_pad_grad(dy: Value, paddings: Value, *, mode: str) -> Value:
    """Each mirrored edge is added to the elements that it repeats."""
    dy = _ranked(dy, paddings)
    widths, skip = _widths(dy, paddings), int(mode == "REFLECT")
    for axis in range(dy.rank):
        before, after = p.gather(widths, axis), p.gather(widths, dy.rank + axis)
        length = p.dim(dy, axis) - before - after
        fits = (p.maximum(before, after) <= length - skip) & (length > 0)
        token = p.check(fits, "a padding is wider than what there is to mirror")
        if is_number(before, 0) and is_number(after, 0):
            continue
        places = p.arange(p.after(p.maximum(length, 0), token))
        dx = p.gather(dy, p.checked_indices(places + before, p.dim(dy, axis), "a position"), axis=axis)
        from_start, from_end = places - skip, length - 1 - places - skip
        edges = (from_start, before, before - 1 - from_start), (from_end, after, before + length + from_end)
        for depth, width, source in edges:
            is_mirrored = (depth >= 0) & (depth < width)
            edge = p.gather(
                dy, p.checked_indices(p.where(is_mirrored, source, 0), p.dim(dy, axis), "a position"), axis=axis
            )
            dx += p.where(p.unsqueeze(is_mirrored, axes=range(1, dy.rank - axis)), edge, 0)
        dy = dx
    return dy
