"""Slices and padding spelled another way, for the faults that both runtimes share."""

from __future__ import annotations

from collections.abc import Sequence

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import as_written
from graphferry.ir.dtypes import INT32, limits
from graphferry.targets.common.workarounds import works_around


@works_around(p.slice_)
def slice_backwards(
    x: Value, starts: Value, stops: Value, *, axes: Sequence[int], steps: Sequence[int]
) -> Value | None:
    """Going backwards from before the first element picks nothing, where both runtimes pick that element.

    onnxruntime also takes the greatest integer, as a stop, to lie before the first element.
    """
    if all(step > 0 for step in steps):
        return None
    ends = []
    for position, (axis, step) in enumerate(zip(axes, steps, strict=True)):
        start, stop, length = p.gather(starts, position), p.gather(stops, position), p.dim(x, axis)
        if step < 0 and stop.bounds[1] >= limits(INT32)[1]:
            stop = p.minimum(stop, length)
        ends.append(p.where(start < -length, 0, stop) if step < 0 and start.bounds[0] < -1 else stop)
    mended = p.vector(ends)
    with as_written():
        return p.slice_(x, starts, mended, axes=axes, steps=steps)


def pad_by_joining(x: Value, widths: Value, fill: Value) -> Value:
    for axis in range(x.rank):
        before, after = (
            p.full([p.dims(x, 0, axis), p.gather(widths, side + axis), p.dims(x, axis + 1)], fill)
            for side in (0, x.rank)
        )
        x = p.concat(before, x, after, axis=axis)
    return x
