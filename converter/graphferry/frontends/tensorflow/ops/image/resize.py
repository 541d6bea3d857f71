"""The resize ops, their gradients, and CropAndResize, whose coordinates are rounded step for step as TensorFlow's."""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np

from graphferry.frontends.registry import Role
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32
from graphferry.ir.primitives import functions, ieee
from graphferry.oplib.precision import widened
from graphferry.oplib.ranks import ranked
from graphferry.oplib.resize import (
    ResizedAxis,
    checked_sizes,
    cubic,
    cubic_taps,
    lerp,
    linear,
    linear_taps,
    nearest,
    resize,
)

_LARGEST = float(np.finfo(np.float32).max)


@translates("ResizeNearestNeighbor", takes={"size": Role.SIZE})
def resize_nearest(images: Value, size: Value, *, align_corners: bool, half_pixel_centers: bool) -> Value:
    return resize(images, size, nearest, align_corners, half_pixel_centers)


@translates("ResizeBilinear", takes={"size": Role.SIZE})
def resize_bilinear(images: Value, size: Value, *, align_corners: bool, half_pixel_centers: bool) -> Value:
    return resize(p.cast(images, FLOAT32), size, linear, align_corners, half_pixel_centers)


@translates("ResizeBicubic", takes={"size": Role.SIZE})
def resize_bicubic(images: Value, size: Value, *, align_corners: bool, half_pixel_centers: bool) -> Value:
    return resize(p.cast(images, FLOAT32), size, cubic, align_corners, half_pixel_centers)


def _axes_of_gradient(
    dy: Value, size: Value, align_corners: bool, half_pixel: bool, *, nonempty: int
) -> tuple[Value, list[ResizedAxis]]:
    dy, sizes = checked_sizes(dy, size, nonempty=nonempty)
    return dy, [ResizedAxis(a, sizes[a - 1], p.dim(dy, a), align_corners, half_pixel) for a in (1, 2)]


@translates("ResizeNearestNeighborGrad", takes={"size": Role.SIZE})
def resize_nearest_grad(dy: Value, size: Value, *, align_corners: bool, half_pixel_centers: bool) -> Value:
    dx, axes = _axes_of_gradient(widened(dy), size, align_corners, half_pixel_centers, nonempty=0)
    for axis in axes:
        dx = axis.spread(dx, axis.nearest())
    return p.cast(dx, dy.dtype)


def _interpolation_grad(
    taps: Callable[[ResizedAxis], list[tuple[Value, Value]]],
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


translates("ResizeBilinearGrad")(functools.partial(_interpolation_grad, linear_taps))
translates("ResizeBicubicGrad")(functools.partial(_interpolation_grad, cubic_taps))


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
            lerp(read(row, p.floor(columns)), read(row, functions.ceil(columns)), across)
            for row in (p.floor(rows), functions.ceil(rows))
        )
        crops = lerp(top, bottom, down)
    inside = p.unsqueeze(rows_inside, axes=[2, 3]) & p.unsqueeze(columns_inside, axes=[1, 3])
    return p.reshape(p.where(inside, crops, extrapolation_value), [count, *counts, p.dim(images, 3)])
