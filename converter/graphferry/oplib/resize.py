"""Resize images that have their channels last.

Coordinates are worked out in float32, step for step as TensorFlow does: their last bit decides which
pixel is the nearest.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from graphferry.ir import Array, Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32, INT32
from graphferry.ir.primitives import functions, ieee, spatial
from graphferry.support.errors import InvalidGraphError

_CUBIC_STEPS = 1024  # TensorFlow rounds a sample's offset to this grid


def clamped(position: Value, size: Value) -> Value:
    return p.minimum(p.maximum(p.cast(position, INT32), 0), p.cast(size, INT32) - 1)


def lerp(low: Value, high: Value, share: Value) -> Value:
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


def resized_shape(images: Value, size: Value, checked: list[Value]) -> list[Value]:
    """The checks hide a constant size from the work, but the result has it: only then can a loop stack such images."""
    return [p.dim(images, 0), *(checked if size.const is None else [p.flatten(size)]), p.dim(images, 3)]


@dataclass(frozen=True)
class ResizedAxis:
    """Resizing along the height or the width."""

    axis: int
    old: Value
    new: Value
    align_corners: bool
    half_pixel: bool

    def __post_init__(self) -> None:
        if self.align_corners and self.half_pixel:
            raise InvalidGraphError("align_corners and half_pixel_centers exclude each other.")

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


def nearest(x: Value, axis: ResizedAxis) -> Value:
    return axis.read(x, axis.nearest())


def linear(x: Value, axis: ResizedAxis) -> Value:
    positions = axis.positions()
    below = p.floor(positions)
    return lerp(axis.read(x, below), axis.read(x, functions.ceil(positions)), axis.along(positions - below))


def _cubic_table(a: float) -> Array:
    """For each offset, the weights of the four pixels around it."""
    near = np.linspace(0, 1, _CUBIC_STEPS + 1)
    inner, outer = (
        ((a + 2) * near - (a + 3)) * near**2 + 1,
        ((a * (near + 1) - 5 * a) * (near + 1) + 8 * a) * (near + 1) - 4 * a,
    )
    return np.stack([outer, inner, inner[::-1], outer[::-1]]).astype(np.float32)


def cubic_taps(axis: ResizedAxis) -> list[tuple[Value, Value]]:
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


def cubic(x: Value, axis: ResizedAxis) -> Value:
    return functools.reduce(p.add, (axis.read(x, places) * weights for places, weights in cubic_taps(axis)))


def linear_taps(axis: ResizedAxis) -> list[tuple[Value, Value]]:
    positions = axis.positions()
    share = axis.along(positions - p.floor(positions))
    return [(p.floor(positions), 1 - share), (functions.ceil(positions), share)]


def resize(
    images: Value, size: Value, method: Callable[[Value, ResizedAxis], Value], align_corners: bool, half_pixel: bool
) -> Value:
    images, sizes = checked_sizes(images, size)
    axes = [ResizedAxis(a, p.dim(images, a), sizes[a - 1], align_corners, half_pixel) for a in (1, 2)]
    factors = shapes.static([axis.whole_factor() for axis in axes])
    # A power of two makes every coordinate exact, so the runtime's own operator agrees with TensorFlow.
    if factors and method is not cubic and images.dtype == FLOAT32 and all(f.bit_count() == 1 for f in factors):
        if factors == (1, 1):
            return images
        first = spatial.channels_first(images, 4)
        larger = spatial.upsample(first, factors=factors, linear=method is linear, half_pixel=half_pixel)
        return spatial.channels_last(larger)
    result = functools.reduce(method, axes, images)
    # The sizes are known here even where the arithmetic on coordinates has lost them.
    return p.reshape(result, resized_shape(images, size, sizes))
