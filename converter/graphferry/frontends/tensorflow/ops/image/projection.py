"""Projective transforms, with which images are rotated, shifted and zoomed."""

from __future__ import annotations

from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.composites.formulas import round_half_away, truncate
from graphferry.ir.dtypes import FLOAT32
from graphferry.ir.primitives import functions as f
from graphferry.oplib.arguments import entries, once, scalar
from graphferry.oplib.ranks import ranked
from graphferry.support.errors import InvalidGraphError

_FILL_MODES = ("CONSTANT", "NEAREST", "REFLECT", "WRAP")


def _brought_inside(at: Value, size: Value, mode: str) -> Value:
    """A coordinate, as the fill mode continues the image past its edges."""
    if mode == "CONSTANT":
        return at
    below = above = at
    if mode == "REFLECT":
        period = p.maximum(size, 1) * 2  # an empty image gives the fill value, and not NaN
        rest = at - period * truncate(at / period)
        below, above = p.where(rest < -size, rest + period, -rest - 1), p.where(rest >= size, period - rest - 1, rest)
    elif mode == "WRAP":
        # TensorFlow counts the turns by one pixel fewer than it takes them off by.
        turns = truncate(at / p.maximum(size - 1, 1))
        below, above = at + size * (1 - turns), at - size * turns
    return p.maximum(p.minimum(p.where(at < 0, below, p.where(at > size - 1, above, at)), size - 1), 0)


@translates("ImageProjectiveTransformV2", "ImageProjectiveTransformV3")
def projective_transform(
    images: Value, transforms: Value, size: Value, fill: Value | None = None, *, interpolation: str, fill_mode: str
) -> Value:
    if interpolation not in ("NEAREST", "BILINEAR") or fill_mode not in _FILL_MODES:
        raise InvalidGraphError(f"there is no interpolation {interpolation} with the fill mode {fill_mode}.")
    images, transforms, dtype = ranked(images, 4, "the images"), ranked(transforms, 2, "transforms"), images.dtype
    batch, height, width, channels = (p.dim(images, axis) for axis in range(4))
    sizes, count = p.vector(entries(size, "output_shape", 2)), p.dim(transforms, 0)
    fits = p.equal(p.dim(transforms, 1), 8) & (p.equal(count, 1) | p.equal(count, batch))
    token = p.check(fits, "there must be 8 numbers for each image, or for all")
    sizes = once(sizes, p.check(sizes > 0, "the new size must be positive"))
    transforms = p.reshape(transforms, once(p.vector([count, 8, 1, 1]), token))
    a = [p.gather(transforms, index, axis=1) for index in range(8)]
    rows, columns = (p.cast(p.arange(p.gather(sizes, axis)), FLOAT32) for axis in range(2))
    rows, limits = p.unsqueeze(rows, axes=[1]), (p.cast(width, FLOAT32), p.cast(height, FLOAT32))
    depth = a[6] * columns + a[7] * rows + 1
    x, y = (
        _brought_inside((a[first] * columns + a[first + 1] * rows + a[first + 2]) / depth, limit, fill_mode)
        for first, limit in zip((0, 3), limits, strict=True)
    )
    fill = p.zero(dtype) if fill is None else p.cast(scalar(fill, "fill_value", or_vector=False), dtype)
    pixels = p.concat(p.full([1, channels], fill), p.merge_leading(images, 3), axis=0)
    owners = p.unsqueeze(p.arange(batch), axes=[1, 2])

    def read(row: Value, column: Value) -> Value:
        inside = (column >= 0) & (column < limits[0]) & (row >= 0) & (row < limits[1])
        row, column = (p.as_size(p.where(inside, at, 0)) for at in (row, column))
        return p.gather(pixels, p.where(inside, (owners * height + row) * width + column + 1, 0))

    def blend(at: Value, low: Value, high: Value) -> Value:
        shares = (p.unsqueeze(share, axes=[3]) for share in (p.floor(at) + 1 - at, at - p.floor(at)))
        return next(shares) * p.cast(low, FLOAT32) + next(shares) * p.cast(high, FLOAT32)

    is_unseen = p.unsqueeze(p.equal(depth, 0), axes=[3])
    if interpolation == "NEAREST":
        result = read(round_half_away(y), round_half_away(x))
    else:
        left, top = p.floor(x), p.floor(y)
        result = blend(y, *(blend(x, read(row, left), read(row, left + 1)) for row in (top, top + 1)))
        if dtype in dtypes.INTEGERS:
            result = p.where(f.is_nan(result), 0, result)
    return p.reshape(p.where(is_unseen, fill, p.cast(result, dtype)), [batch, sizes, channels])
