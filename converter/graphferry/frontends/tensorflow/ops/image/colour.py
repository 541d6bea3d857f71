"""Contrast, hue and saturation, and the conversions between RGB and HSV."""

from __future__ import annotations

from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives.reductions import mean
from graphferry.oplib.arguments import once, scalar
from graphferry.oplib.precision import widened
from graphferry.oplib.ranks import with_batch, with_one_batch


def _pixels(images: Value, least_rank: int) -> Value:
    """[pixels, 3]"""
    token = p.check(p.rank(images) >= least_rank, f"the images must have at least {least_rank} dimensions")
    token += p.check(p.equal(p.dim(images, -1), 3), "the images must have 3 channels")
    return p.reshape(widened(images), once(p.vector([p.product(p.dims(images, 0, -1)), 3]), token))


def _channels(pixels: Value) -> list[Value]:
    return [p.slice_(pixels, [channel], [channel + 1], axes=[1]) for channel in range(3)]


def _as_images(pixels: Value, images: Value) -> Value:
    return p.cast(p.reshape(pixels, [p.dims(images, 0, -1), 3]), images.dtype)


def _decomposed(pixels: Value) -> tuple[Value, Value, Value]:
    """The hue in sixths of a turn from red, from -1 to 5; the greatest channel; and how far the least is below it."""
    red, green, blue = _channels(pixels)
    value = p.maximum(p.maximum(red, green), blue)
    chroma = value - p.minimum(p.minimum(red, green), blue)
    others = p.where(p.equal(green, value), (blue - red) / chroma + 2, (red - green) / chroma + 4)
    return p.where(p.equal(chroma, 0), 0, p.where(p.equal(red, value), (green - blue) / chroma, others)), value, chroma


def _pure_colour(sixths: Value) -> Value:
    """The most saturated RGB of a hue from 0 to 6."""
    distances = f.abs_(sixths - p.constant([3, 2, 4], sixths.dtype))
    ramps = distances * p.constant([1, -1, -1], sixths.dtype) + p.constant([-1, 2, 2], sixths.dtype)
    return f.clamp(ramps, low=0.0, high=1.0)


@translates("RGBToHSV")
def rgb_to_hsv(images: Value) -> Value:
    sixths, value, chroma = _decomposed(_pixels(images, 1))
    hue, saturation = p.where(sixths < 0, sixths + 6, sixths) / 6, p.where(value > 0, chroma / value, 0)
    return _as_images(p.concat(hue, saturation, value, axis=1), images)


@translates("HSVToRGB")
def hsv_to_rgb(images: Value) -> Value:
    hue, saturation, value = _channels(_pixels(images, 1))
    return _as_images((1 - saturation + saturation * _pure_colour(hue * 6)) * value, images)


@translates("AdjustHue")
def adjust_hue(images: Value, delta: Value) -> Value:
    sixths, value, chroma = _decomposed(_pixels(images, 3))
    turned = sixths + scalar(delta, "delta", or_vector=False) * 6
    return _as_images(value - chroma + chroma * _pure_colour(turned - p.floor(turned / 6) * 6), images)


@translates("AdjustSaturation")
def adjust_saturation(images: Value, scale: Value) -> Value:
    """Each channel keeps its share of the way from the greatest to the least."""
    pixels = _pixels(images, 3)
    _, value, chroma = _decomposed(pixels)
    saturation = p.where(value > 0, chroma / value, 0) * scalar(scale, "scale", or_vector=False)
    stretch = p.where(p.equal(chroma, 0), 0, f.clamp(saturation, low=0.0, high=1.0) * value / chroma)
    return _as_images(value - (value - pixels) * stretch, images)


@translates("AdjustContrastv2")
def adjust_contrast(images: Value, factor: Value) -> Value:
    x, batch = with_one_batch(widened(images), 3, "the images")
    middle = mean(x, axes=[1, 2], keepdims=True)
    adjusted = (x - middle) * scalar(factor, "contrast_factor", or_vector=False) + middle
    return p.cast(with_batch(adjusted, batch), images.dtype)
