"""Resizing in which each new pixel weighs a span of old ones: by area, and by the kernels of tf.image.resize."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from graphferry.frontends.registry import Role
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives import ieee
from graphferry.oplib.ranks import ranked, shaped
from graphferry.oplib.resize import checked_sizes, clamped, resized_shape
from graphferry.support.errors import InvalidGraphError

_LEAST_TOTAL = 1000 * float(np.finfo(np.float32).tiny)  # of the weights that TensorFlow still normalizes


def _weighed(images: Value, axis: int, places: Value, weights: Value, read: Value) -> Value:
    """The last three are [new size, span]. Pixels that are not `read` count as 0, even if they are NaN."""
    old = p.dim(images, axis)
    blank = p.zeros([p.dims(images, 0, axis), 1, p.dims(images, axis + 1)], FLOAT32)
    sources = p.where(read, p.as_size(clamped(places, old)) + 1, 0)
    spans = p.gather(p.concat(blank, images, axis=axis), sources, axis=axis)
    return p.reduce(spans * p.unsqueeze(weights, axes=range(2, 5 - axis)), kind="sum", axes=[axis + 1])


def _steps(count: Value) -> Value:
    return p.cast(p.arange(count), FLOAT32)


@translates("ResizeArea", takes={"size": Role.SIZE})
def resize_area(images: Value, size: Value, *, align_corners: bool) -> Value:
    images, sizes = checked_sizes(p.cast(images, FLOAT32), size)
    shape = resized_shape(images, size, sizes)
    for axis, new in enumerate(sizes, 1):
        inset = p.as_size(new > 1) if align_corners else 0
        scale = ieee.div(p.cast(p.dim(images, axis) - inset, FLOAT32), p.cast(new - inset, FLOAT32))
        start, stop = (ieee.mul(p.unsqueeze(_steps(new) + end, axes=[1]), scale) for end in (0, 1))
        places = p.floor(start) + _steps(p.largest(p.as_size(f.ceil(stop) - p.floor(start)), 1))
        is_last = places + 1 > stop
        covered = p.where(
            places < start, p.where(is_last, scale, places + 1 - start), p.where(is_last, stop - places, 1)
        )
        images = _weighed(images, axis, places, covered / scale, places < stop)
    return p.reshape(images, shape)


def _lanczos(radius: int) -> Callable[[Value], Value]:
    def kernel(x: Value) -> Value:
        angle = x * math.pi
        lobe = f.sin(angle) * f.sin(angle / radius) * radius / (angle * angle)
        return p.where(x > radius, 0, p.where(x <= 1e-3, 1, lobe))

    return kernel


def _cubic(near: Callable[[Value], Value], far: Callable[[Value], Value]) -> Callable[[Value], Value]:
    return lambda x: p.where(x >= 2, 0, p.where(x >= 1, far(x), near(x)))


# Each kernel's radius, and its weight at a distance.
_KERNELS: dict[str, tuple[float, Callable[[Value], Value]]] = {
    **{f"lanczos{radius}": (radius, _lanczos(radius)) for radius in (1, 3, 5)},
    "gaussian": (1.5, lambda x: p.where(x >= 1.5, 0, f.exp(x * x * -2))),
    "box": (1, lambda x: (p.cast(x < 0.5, FLOAT32) + p.cast(x <= 0.5, FLOAT32)) * 0.5),
    "triangle": (1, lambda x: f.relu(1 - x)),
    "keyscubic": (2, _cubic(lambda x: (x * 1.5 - 2.5) * x * x + 1, lambda x: ((2.5 - x * 0.5) * x - 4) * x + 2)),
    "mitchellcubic": (
        2,
        _cubic(lambda x: (x * (7 / 6) - 2) * x * x + 8 / 9, lambda x: ((2 - x * (7 / 18)) * x - 10 / 3) * x + 16 / 9),
    ),
}


def _spans(
    old_sizes: Sequence[Value], new_sizes: Sequence[Value], scale: Value, translation: Value, name: str, antialias: bool
) -> Iterator[tuple[int, Value, Value]]:
    """For each axis, the places and weights of the old pixels in each new one. A centre outside the image has none."""
    if name.lower() not in _KERNELS:
        raise InvalidGraphError(f"there is no kernel '{name}'.", advice=f"use {', '.join(_KERNELS)}")
    radius, kernel = _KERNELS[name.lower()]
    scale, translation = shaped(scale, [2], "scale"), shaped(translation, [2], "translation")
    p.check(scale > 0, "the scale must be positive")
    for axis, (size, new) in enumerate(zip(old_sizes, new_sizes, strict=True), 1):
        old, step = p.cast(size, FLOAT32), ieee.div(1, p.gather(scale, axis - 1))
        width = p.maximum(step, 1) if antialias else p.constant(1, FLOAT32)
        centres = ieee.mul(_steps(new) + 0.5, step) - ieee.mul(step, p.gather(translation, axis - 1))
        centres, reach = p.unsqueeze(centres, axes=[1]), ieee.mul(width, radius)
        first, last = (
            p.maximum(p.minimum(end, old - 1), 0)
            for end in (f.ceil(centres - reach - 0.5), p.floor(centres + reach - 0.5))
        )
        inside, span = (centres >= 0) & (centres <= old), f.ceil(reach) * 2 + 1
        places = p.where(inside, first, 0) + _steps(p.as_size(p.where(span < old, span, old)))
        distances = f.abs_(ieee.mul(places + 0.5 - centres, ieee.div(1, width)))
        weights = p.where(inside & (places <= last), kernel(distances), 0)
        total = p.reduce(weights, kind="sum", axes=[1], keepdims=True)
        yield axis, places, p.where(f.abs_(total) >= _LEAST_TOTAL, weights / total, 0)


@translates("ScaleAndTranslate")
def scale_and_translate(
    images: Value, size: Value, scale: Value, translation: Value, *, kernel_type: str, antialias: bool
) -> Value:
    images, new = checked_sizes(p.cast(images, FLOAT32), size)
    old, shape = [p.dim(images, 1), p.dim(images, 2)], resized_shape(images, size, new)
    for axis, places, weights in _spans(old, new, scale, translation, kernel_type, antialias):
        images = _weighed(images, axis, places, weights, places < p.cast(old[axis - 1], FLOAT32))
    return p.reshape(images, shape)


@translates("ScaleAndTranslateGrad")
def scale_and_translate_grad(
    dy: Value, x: Value, scale: Value, translation: Value, *, kernel_type: str, antialias: bool
) -> Value:
    dx, old = checked_sizes(dy, p.dims(ranked(x, 4, "the original image"), 1, 3), nonempty=0)
    new, shape = [p.dim(dx, 1), p.dim(dx, 2)], [p.dim(dx, 0), *old, p.dim(dx, 3)]
    for axis, places, weights in _spans(old, new, scale, translation, kernel_type, antialias):
        perm = [axis, *(each for each in range(4) if each != axis)]
        rows, weights = p.unsqueeze(p.transpose(dx, perm=perm), axes=[1]), p.unsqueeze(weights, axes=[2, 3, 4])
        shares = p.merge_leading(p.where(p.equal(weights, 0), 0, rows * weights), 2)
        blank = p.zeros([old[axis - 1], p.dims(shares, 1)], FLOAT32)
        sums = p.scatter(blank, clamped(p.flatten(places), old[axis - 1]), shares, reduce="sum")
        dx = p.transpose(sums, perm=[perm.index(each) for each in range(4)])
    return p.reshape(dx, shape)
