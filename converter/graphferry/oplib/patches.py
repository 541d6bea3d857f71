"""A sliding window as a table of positions, for the ops that no runtime has. Images have their channels last."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from graphferry.ir import Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives import spatial
from graphferry.ir.primitives.spatial import Pads, Sizes
from graphferry.oplib.arguments import once
from graphferry.oplib.windows import Format

TOO_LARGE_A_WINDOW = "the window is larger than the image"


def with_channels_last(x: Value, form: Format) -> Value:
    return spatial.channels_last(form.enter(x))


def in_format(x: Value, form: Format) -> Value:
    """The reverse of `with_channels_last`."""
    return form.leave(spatial.channels_first(x, x.rank))


def space_of(x: Value) -> list[Value]:
    return [p.dim(x, axis) for axis in range(1, x.rank - 1)]


def _outer(table: Value, axis: Value) -> tuple[Value, Value]:
    """Two tables of [windows, taps], placed so that they broadcast to [windows, windows, taps, taps]."""
    return p.unsqueeze(table, axes=[1, 3]), p.unsqueeze(axis, axes=[0, 2])


def count_windows(size: Value, reach: Value | int, stride: int) -> Value:
    """Without padding. TensorFlow rounds the count towards 0, and fails if it is negative even so."""
    span = size + (stride - reach)
    p.check(span > -stride, TOO_LARGE_A_WINDOW)
    return p.maximum(span, 0) // stride


class Patches:
    """`positions` is [windows, taps], and counts the pixels of one image. A tap in the padding reads the nearest."""

    def __init__(
        self, space: Sequence[Value], window: Sequence[Value | int], strides: Sizes, dilations: Sizes, pads: Pads
    ) -> None:
        self.space, self.counts = list(space), list[Value]()
        self.positions, self.inside = p.constant([[0]], dtypes.INT64), p.constant([[True]])
        self.is_padded = pads != spatial.no_pads(len(space))
        for axis, (size, stride, dilation) in enumerate(zip(space, strides, dilations, strict=True)):
            taps = p.as_size(window[axis])
            reach = (taps - 1) * dilation + 1
            if pads == "same":
                count = (size + (stride - 1)) // stride
                before = p.maximum((count - 1) * stride + reach - size, 0) // 2
            else:
                count, before = count_windows(size + sum(pads[axis]), reach, stride), p.as_size(pads[axis][0])
                p.check((size > 0) | (count < 1), TOO_LARGE_A_WINDOW)
            self.counts.append(count := p.where(size > 0, count, 0))
            places = p.unsqueeze(p.arange(count) * stride - before, axes=[1]) + p.arange(taps) * dilation
            nearest = p.maximum(p.minimum(places, size - 1), 0)
            shape = [p.dim(self.positions, 0) * count, p.dim(self.positions, 1) * taps]
            self.positions = p.reshape(p.add(*_outer(self.positions * size, nearest)), shape)
            self.inside = p.reshape(p.logical_and(*_outer(self.inside, p.equal(places, nearest))), shape)

    def read(self, x: Value, fill: float | None = None) -> Value:
        """[batch, windows, taps, channels]"""
        pixels = p.reshape(x, [p.dim(x, 0), p.product(p.vector(self.space)), p.dim(x, -1)])
        patches = p.gather(pixels, self.positions, axis=1)
        return patches if fill is None else self.masked(patches, fill)

    def masked(self, patches: Value, fill: float) -> Value:
        return p.where(p.unsqueeze(self.inside, axes=[2]), patches, fill) if self.is_padded else patches

    def image(self, rows: Value) -> Value:
        """From [batch, windows, channels]."""
        return p.reshape(rows, [p.dim(rows, 0), *self.counts, p.dim(rows, 2)])

    def check_gradient(self, image: Value, batch: Value, channels: Value) -> Value:
        cause = "the gradient does not have the shape of the result"
        return p.check_shape(p.shape_of(image), [batch, *self.counts, channels], cause)

    def rows(self, image: Value, batch: Value, channels: Value) -> Value:
        """The reverse of `image`, for a gradient, once it is known to have the shape of the result."""
        token = self.check_gradient(image, batch, channels)
        return p.reshape(image, once(p.vector([batch, p.dim(self.positions, 0), channels]), token))

    def spread(self, patches: Value) -> Value:
        """Add each tap to the pixel that it would read."""
        batch, channels = p.dim(patches, 0), p.dim(patches, 3)
        terms = p.merge_leading(p.transpose(self.masked(patches, 0), perm=[1, 2, 0, 3]), 2)
        blank = p.zeros([p.product(p.vector(self.space)), batch, channels], patches.dtype)
        sums = p.scatter(blank, p.flatten(self.positions), terms, reduce="sum")
        return p.reshape(p.transpose(sums, perm=[1, 0, 2]), [batch, *self.space, channels])


def first_maximum(x: Value, axis: int) -> tuple[Value, Value]:
    """The greatest element and where it first occurs, as a scan with `>` finds them: NaN wins only in first place."""
    steps = p.unsqueeze(p.cast(p.arange(p.dim(x, axis)), dtypes.INT32), axes=range(1, x.rank - axis))
    keys = p.where(f.is_nan(x), float("-inf"), x) if x.dtype in dtypes.FLOATS else x

    def extreme(values: Value, kind: Literal["max", "min"]) -> Value:
        return p.reduce(values, kind=kind, axes=[axis], keepdims=True)

    best, last = extreme(keys, "max"), p.cast(p.maximum(p.dim(x, axis) - 1, 0), dtypes.INT32)
    where = p.maximum(p.minimum(extreme(p.where(p.equal(keys, best), steps, last), "min"), last), 0)
    if x.dtype in dtypes.FLOATS:
        first = p.slice_(x, [0], [1], axes=[axis])
        best, where = p.where(f.is_nan(first), first, best), p.where(f.is_nan(first), 0, where)
    return p.squeeze(best, axes=[axis]), p.as_size(p.squeeze(where, axes=[axis]))
