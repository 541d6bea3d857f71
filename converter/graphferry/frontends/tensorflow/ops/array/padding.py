"""Pad and MirrorPad."""

from __future__ import annotations

from graphferry.frontends.registry import Role
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.oplib.arguments import is_number
from graphferry.oplib.padding import mirror_pad, pad_with, padding_widths, ranked_by_paddings


@translates("Pad", takes={"paddings": Role.SIZE})
def pad_v1(x: Value, paddings: Value) -> Value:
    return pad_with(x, paddings, p.zero(x.dtype))


translates("PadV2", takes={"paddings": Role.SIZE})(pad_with)
translates("MirrorPad")(mirror_pad)


@translates("MirrorPadGrad")
def mirror_pad_grad(dy: Value, paddings: Value, *, mode: str) -> Value:
    """Each mirrored edge is added to the elements that it repeats."""
    dy = ranked_by_paddings(dy, paddings)
    widths, skip = padding_widths(dy, paddings), int(mode == "REFLECT")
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
