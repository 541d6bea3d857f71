"""Resizing and cropping images.

Coordinates are worked out in float32, step for step as TensorFlow does: their last bit decides which
pixel is the nearest, and whether a sample lies inside the image.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from graphferry.frontends.tensorflow.ops.math.functions import widened
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Array, Value, dtypes, shapes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32, INT32
from graphferry.ir.primitives import functions, ieee, spatial
from graphferry.oplib.ranks import ranked
from graphferry.support.errors import InvalidGraphError

_LARGEST = float(np.finfo(np.float32).max)
_CUBIC_STEPS = 1024  # TensorFlow rounds a sample's offset to this grid


def clamped(position: Value, size: Value) -> Value:
    return p.minimum(p.maximum(p.cast(position, INT32), 0), p.cast(size, INT32) - 1)


def _lerp(low: Value, high: Value, share: Value) -> Value:
    return low + (high - low) * share


def checked_sizes(images: Value, size: Value, *, nonempty: int = 3) -> tuple[Value, list[Value]]:
    """The images with a known rank, and the new height and width.

    The op's kernel refuses a 0 among the first `nonempty` of height, width and channels.
    """
    p.check(p.equal(p.rank(images), 4), "the images must have 4 dimensions")
    p.check_shape(p.shape_of(size), [2], "the size must be a height and a width")
    if images.shape is None:
        images = p.reshape(images, [p.dim(images, axis) for axis in range(4)])
    size = p.reshape(p.as_size(size), [2])
    token = p.check(size > 0, "the new size must be positive")
    if nonempty:
        token += p.check(p.dims(images, 1, 1 + nonempty) > 0, "the image is empty")
    return images, [p.gather(p.after(size, token), axis) for axis in range(2)]


@dataclass(frozen=True)
class _Axis:
    """Resizing along the height or the width."""

    axis: int
    old: Value
    new: Value
    align_corners: bool
    half_pixel: bool

    def centres(self) -> Value:
        """Where each new pixel lies among the old ones; half a pixel too far with `half_pixel`."""
        inset = p.cast(self.new > 1, self.new.dtype) if self.align_corners else 0
        scale = ieee.div(p.cast(self.old - inset, FLOAT32), p.cast(self.new - inset, FLOAT32))
        steps = p.cast(p.arange(self.new), FLOAT32)
        return ieee.mul(steps + 0.5 if self.half_pixel else steps, scale)

    def positions(self) -> Value:
        return self.centres() - 0.5 if self.half_pixel else self.centres()

    def read(self, x: Value, position: Value) -> Value:
        return p.gather(x, clamped(position, self.old), axis=self.axis)

    def spread(self, dy: Value, position: Value) -> Value:
        """The gradient of `read`."""
        perm = [self.axis, *(axis for axis in range(4) if axis != self.axis)]
        rows = p.transpose(dy, perm=perm)
        sums = p.scatter(
            p.zeros([self.old, p.dims(rows, 1)], dy.dtype), clamped(position, self.old), rows, reduce="sum"
        )
        return p.transpose(sums, perm=[perm.index(axis) for axis in range(4)])

    def nearest(self) -> Value:
        centres = self.centres()
        below = p.floor(centres)
        return below + p.cast(centres - below >= 0.5, FLOAT32) if self.align_corners else below

    def along(self, vector: Value) -> Value:
        return p.unsqueeze(vector, axes=range(1, 4 - self.axis))

    def whole_factor(self) -> int | None:
        if self.old.const is None or self.new.const is None or self.align_corners or self.new.const % self.old.const:
            return None
        return int(self.new.const // self.old.const)


def _nearest(x: Value, axis: _Axis) -> Value:
    return axis.read(x, axis.nearest())


def _linear(x: Value, axis: _Axis) -> Value:
    positions = axis.positions()
    below = p.floor(positions)
    return _lerp(axis.read(x, below), axis.read(x, functions.ceil(positions)), axis.along(positions - below))


def _cubic_table(a: float) -> Array:
    """For each offset, the weights of the four pixels around it."""
    near = np.linspace(0, 1, _CUBIC_STEPS + 1)
    inner, outer = (
        ((a + 2) * near - (a + 3)) * near**2 + 1,
        ((a * (near + 1) - 5 * a) * (near + 1) + 8 * a) * (near + 1) - 4 * a,
    )
    return np.stack([outer, inner, inner[::-1], outer[::-1]]).astype(np.float32)


def _cubic_taps(axis: _Axis) -> list[tuple[Value, Value]]:
    """The positions and weights of the four pixels around each new one."""
    positions = axis.positions()
    below = p.floor(positions)
    offsets = p.cast(functions.round_((positions - below) * _CUBIC_STEPS), INT32)
    weights = p.gather(p.constant(_cubic_table(-0.5 if axis.half_pixel else -0.75)), offsets, axis=1)
    places = below + p.constant([[-1], [0], [1], [2]], FLOAT32)
    if axis.half_pixel:
        weights = p.where((places >= 0) & (places < p.cast(axis.old, FLOAT32)), weights, 0)
        weights /= p.reduce(weights, kind="sum", axes=[0])
    return [(p.gather(places, tap), axis.along(p.gather(weights, tap))) for tap in range(4)]


def _cubic(x: Value, axis: _Axis) -> Value:
    return functools.reduce(p.add, (axis.read(x, places) * weights for places, weights in _cubic_taps(axis)))


def _resize(
    images: Value, size: Value, method: Callable[[Value, _Axis], Value], align_corners: bool, half_pixel: bool
) -> Value:
    if align_corners and half_pixel:
        raise InvalidGraphError("align_corners and half_pixel_centers exclude each other.")
    images, sizes = checked_sizes(images, size)
    axes = [_Axis(a, p.dim(images, a), sizes[a - 1], align_corners, half_pixel) for a in (1, 2)]
    factors = shapes.static([axis.whole_factor() for axis in axes])
    # A power of two makes every coordinate exact, so the runtime's own operator agrees with TensorFlow.
    if factors and method is not _cubic and images.dtype == FLOAT32 and all(f.bit_count() == 1 for f in factors):
        if factors == (1, 1):
            return images
        first = spatial.channels_first(images, 4)
        larger = spatial.upsample(first, factors=factors, linear=method is _linear, half_pixel=half_pixel)
        return spatial.channels_last(larger)
    result = functools.reduce(method, axes, images)
    # The sizes are known here even where the arithmetic on coordinates has lost them.
    return p.reshape(result, [p.dim(images, 0), *sizes, p.dim(images, 3)])


@translates("ResizeNearestNeighbor")
def resize_nearest(images: Value, size: Value, *, align_corners: bool, half_pixel_centers: bool) -> Value:
    return _resize(images, size, _nearest, align_corners, half_pixel_centers)


@translates("ResizeBilinear")
def resize_bilinear(images: Value, size: Value, *, align_corners: bool, half_pixel_centers: bool) -> Value:
    return _resize(p.cast(images, FLOAT32), size, _linear, align_corners, half_pixel_centers)


@translates("ResizeBicubic")
def resize_bicubic(images: Value, size: Value, *, align_corners: bool, half_pixel_centers: bool) -> Value:
    return _resize(p.cast(images, FLOAT32), size, _cubic, align_corners, half_pixel_centers)


def _axes_of_gradient(
    dy: Value, size: Value, align_corners: bool, half_pixel: bool, *, nonempty: int
) -> tuple[Value, list[_Axis]]:
    if align_corners and half_pixel:
        raise InvalidGraphError("align_corners and half_pixel_centers exclude each other.")
    dy, sizes = checked_sizes(dy, size, nonempty=nonempty)
    return dy, [_Axis(a, sizes[a - 1], p.dim(dy, a), align_corners, half_pixel) for a in (1, 2)]


@translates("ResizeNearestNeighborGrad")
def resize_nearest_grad(dy: Value, size: Value, *, align_corners: bool, half_pixel_centers: bool) -> Value:
    dx, axes = _axes_of_gradient(widened(dy), size, align_corners, half_pixel_centers, nonempty=0)
    for axis in axes:
        dx = axis.spread(dx, axis.nearest())
    return p.cast(dx, dy.dtype)


def _linear_taps(axis: _Axis) -> list[tuple[Value, Value]]:
    positions = axis.positions()
    share = axis.along(positions - p.floor(positions))
    return [(p.floor(positions), 1 - share), (functions.ceil(positions), share)]


def _interpolation_grad(
    taps: Callable[[_Axis], list[tuple[Value, Value]]],
    dy: Value,
    x: Value,
    *,
    align_corners: bool,
    half_pixel_centers: bool,
) -> Value:
    x = ranked(x, 4, "the original image")
    dx, axes = _axes_of_gradient(dy, p.dims(x, 1, 3), align_corners, half_pixel_centers, nonempty=2)
    p.check_shape([p.dim(x, 0), p.dim(x, 3)], [p.dim(dx, 0), p.dim(dx, 3)], "the gradient does not fit the image")
    for axis in axes:
        dx = functools.reduce(p.add, [axis.spread(dx * weights, places) for places, weights in taps(axis)])
    return p.cast(dx, x.dtype)


translates("ResizeBilinearGrad")(functools.partial(_interpolation_grad, _linear_taps))
translates("ResizeBicubicGrad")(functools.partial(_interpolation_grad, _cubic_taps))


def _samples(start: Value, stop: Value, size: Value, count: Value) -> tuple[Value, Value]:
    """`count` coordinates from each box's start to its stop, and whether each is inside the image."""
    last = p.cast(size - 1, FLOAT32)
    step = ieee.div(ieee.mul(stop - start, last), p.cast(p.maximum(count - 1, 1), FLOAT32))
    spread = ieee.mul(start, last) + ieee.mul(p.cast(p.arange(count), FLOAT32), step)
    positions = p.where(count > 1, spread, ieee.mul((start + stop) * 0.5, last))
    inside = (positions >= 0) & (positions <= last)
    return p.where(inside, positions, 0), inside


@translates("CropAndResize")
def crop_and_resize(
    images: Value, boxes: Value, owners: Value, size: Value, *, method: str, extrapolation_value: float
) -> Value:
    images, counts = checked_sizes(p.cast(images, FLOAT32), size, nonempty=2)
    # TensorFlow takes boxes of any shape if there are none.
    given, count = p.shape_of(boxes), p.size(owners)
    p.check(p.equal(p.rank(owners), 1) | p.equal(count, 0), "box_ind must be a vector")
    fits = p.equal(p.rank(boxes), 2) & p.equal(p.last(given), 4) & p.equal(p.size(boxes), count * 4)
    token = p.check(
        fits | p.equal(p.size(boxes) + count, 0), "there must be four coordinates for each entry of box_ind"
    )
    p.check(functions.abs_(boxes) <= _LARGEST, "a box is not finite")
    boxes = p.reshape(boxes, [p.after(count, token), 4, 1])
    owners = p.checked_indices(p.reshape(owners, [count, 1, 1]), p.dim(images, 0), "an entry of box_ind")
    (rows, rows_inside), (columns, columns_inside) = (
        _samples(p.gather(boxes, i, axis=1), p.gather(boxes, i + 2, axis=1), p.dim(images, i + 1), counts[i])
        for i in range(2)
    )
    rows, columns = p.unsqueeze(rows, axes=[2]), p.unsqueeze(columns, axes=[1])
    pixels, height, width = p.merge_leading(images, 3), p.dim(images, 1), p.dim(images, 2)

    def read(row: Value, column: Value) -> Value:
        row, column = p.cast(row, dtypes.INT64), p.cast(column, dtypes.INT64)
        return p.gather(pixels, (p.as_size(owners) * height + row) * width + column)

    if method == "nearest":
        crops = read(*(p.floor(at) + p.cast(at - p.floor(at) >= 0.5, FLOAT32) for at in (rows, columns)))
    else:
        down, across = (p.unsqueeze(at - p.floor(at), axes=[3]) for at in (rows, columns))
        top, bottom = (
            _lerp(read(row, p.floor(columns)), read(row, functions.ceil(columns)), across)
            for row in (p.floor(rows), functions.ceil(rows))
        )
        crops = _lerp(top, bottom, down)
    inside = p.unsqueeze(rows_inside, axes=[2, 3]) & p.unsqueeze(columns_inside, axes=[1, 3])
    return p.reshape(p.where(inside, crops, extrapolation_value), [count, *counts, p.dim(images, 3)])
