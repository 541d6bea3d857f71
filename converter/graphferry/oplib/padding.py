"""Pad with a constant, or with a mirror image."""

from __future__ import annotations

from collections.abc import Sequence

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


def _spread_out(x: Value, fill: Value, axis: int, gap: Value) -> Value:
    """With `gap` elements between each two along the axis."""
    length, widths = p.dim(x, axis), [gap if each == axis + 1 else 0 for each in range(x.rank + 1)]
    spaced = pad(p.unsqueeze(x, axes=[axis + 1]), [*[0] * (x.rank + 1), *widths], fill)
    joined = p.reshape(spaced, [p.dims(x, 0, axis), length * (gap + 1), p.dims(x, axis + 1)])
    return p.slice_(joined, [0], [p.maximum(length * (gap + 1) - gap, 0)], axes=[axis])


def pad_or_crop(
    x: Value, fill: Value, before: Sequence[Value | int], after: Sequence[Value | int], between: Sequence[Value | int]
) -> Value:
    """XLA's pad, with three widths for each axis. A negative width at an edge crops."""
    for axis, gap in enumerate(map(p.as_size, between)):
        x = x if is_number(gap, 0) else _spread_out(x, fill, axis, gap)
    widths = [p.as_size(width) for width in (*before, *after)]
    x = pad(x, [p.maximum(width, 0) for width in widths], fill)
    for axis, (low, high) in enumerate(zip(widths[: x.rank], widths[x.rank :], strict=True)):
        if min(low.bounds[0], high.bounds[0]) < 0:
            x = p.slice_(x, [-p.minimum(low, 0)], [p.dim(x, axis) + p.minimum(high, 0)], axes=[axis])
    return x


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
