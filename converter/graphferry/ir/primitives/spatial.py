"""Primitives that slide a window over images. Tensors are [batch, channels, *space]."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Literal, TypeAlias

from graphferry.ir import shapes
from graphferry.ir.builder import Spec, emit, primitive
from graphferry.ir.composites.arrays import as_size, dim
from graphferry.ir.graph import Primitive, Value
from graphferry.ir.primitives.elementwise import maximum
from graphferry.ir.primitives.layout import END, slice_, transpose
from graphferry.ir.primitives.rearranging import pad
from graphferry.ir.shapes import Dim
from graphferry.support.errors import InvalidGraphError

Sizes: TypeAlias = tuple[int, ...]
Widths: TypeAlias = tuple[tuple[int, int], ...]  # before and after, for each spatial axis
# "same" is TensorFlow's rule. Runtimes follow it only without dilation, and for windows no smaller than the stride.
Pads: TypeAlias = Widths | Literal["same"]


def channels_first(x: Value, rank: int) -> Value:
    return x if rank < 3 else transpose(x, perm=(0, rank - 1, *range(1, rank - 1)))


def channels_last(x: Value) -> Value:
    return x if x.rank < 3 else transpose(x, perm=(0, *range(2, x.rank), 1))


def extents(window: Sequence[Dim], dilations: Sequence[int]) -> Sizes:
    """How far a dilated window reaches."""
    sizes = shapes.static(window)
    assert sizes is not None
    return tuple((size - 1) * dilation + 1 for size, dilation in zip(sizes, dilations, strict=True))


def no_pads(count: int) -> Widths:
    return ((0, 0),) * count


def same_widths(size: Value, extent: int, stride: int) -> tuple[Value, Value]:
    """The padding that leaves ceil(size / stride) windows. An odd element goes after."""
    total = as_size(extent - 1) if 1 in (stride, extent) else maximum(extent - 1 - (size + (stride - 1)) % stride, 0)
    return total // 2, total - total // 2


def padded(x: Value, reach: Sizes, strides: Sizes, pads: Pads, fill: Value | None = None) -> Value:
    """`x` with the padding of a window spelt out."""
    widths: Sequence[tuple[Value | int, Value | int]] = (
        [same_widths(dim(x, 2 + i), *each) for i, each in enumerate(zip(reach, strides, strict=True))]
        if pads == "same"
        else pads
    )
    return pad(x, [0, 0, *(before for before, _ in widths), 0, 0, *(after for _, after in widths)], fill)


def taps(x: Value, window: Sizes, strides: Sizes, dilations: Sizes) -> Iterator[tuple[Sizes, Value]]:
    """For each position in the window, what it reads as the window slides over `x`."""
    for position in itertools.product(*map(range, window)):
        starts = [i * dilation for i, dilation in zip(position, dilations, strict=True)]
        stops = [start + 1 - reach or END for start, reach in zip(starts, extents(window, dilations), strict=True)]
        yield position, slice_(x, starts, stops, axes=range(2, x.rank), steps=strides)


def _window_counts(x: Value, reach: Sizes, strides: Sizes, pads: Pads) -> Iterator[Dim | None]:
    for axis, (size, extent, stride) in enumerate(zip(x.dims[2:], reach, strides, strict=True)):
        spare = -1 if pads == "same" else sum(pads[axis]) - extent
        if isinstance(size, int) and size + spare < -stride:
            raise InvalidGraphError(
                f"a window of {extent} does not fit in {size} elements.", advice="use a larger input"
            )
        yield shapes.counted(size, spare + stride, stride)


@primitive()
def convolve(x: Value, weights: Value, *, strides: Sizes, dilations: Sizes, pads: Pads, groups: int) -> Value:
    """A cross-correlation. The weights have the known shape [outputs, channels / groups, *window].

    A window of one element takes no pads.
    """
    counts = _window_counts(x, extents(weights.dims[2:], dilations), strides, pads)
    spec = Spec(x.dtype, [x.dims[0], weights.dims[0], *counts])
    return emit(convolve, [x, weights], spec, strides=strides, dilations=dilations, pads=pads, groups=groups)


@primitive()
def convolve_transposed(
    x: Value, weights: Value, *, strides: Sizes, dilations: Sizes, pads: Widths, extra: Sizes, groups: int
) -> Value:
    """The gradient of `convolve` with these arguments. `extra` lengthens each axis, by less than its stride."""
    dims = [x.dims[0], shapes.product([weights.dims[1], groups])]
    axes = zip(x.dims[2:], extents(weights.dims[2:], dilations), strides, pads, extra, strict=True)
    for size, extent, stride, widths, more in axes:
        dims.append((size - 1) * stride + extent - sum(widths) + more if isinstance(size, int) else None)
    attrs = {"strides": strides, "dilations": dilations, "pads": pads, "extra": extra, "groups": groups}
    return emit(convolve_transposed, [x, weights], Spec(x.dtype, dims), **attrs)


@primitive()
def max_pool(x: Value, *, window: Sizes, strides: Sizes, pads: Pads) -> Value:
    """Of floats. The padding takes no part."""
    spec = Spec(x.dtype, [*x.dims[:2], *_window_counts(x, window, strides, pads)])
    return emit(max_pool, [x], spec, window=window, strides=strides, pads=pads)


@primitive()
def average_pool(x: Value, *, window: Sizes, strides: Sizes, pads: Pads) -> Value:
    """The padding takes no part."""
    spec = Spec(x.dtype, [*x.dims[:2], *_window_counts(x, window, strides, pads)])
    return emit(average_pool, [x], spec, window=window, strides=strides, pads=pads)


@primitive()
def upsample(x: Value, *, factors: Sizes, linear: bool, half_pixel: bool) -> Value:
    """Resize by whole factors. With others, each runtime rounds the coordinates in its own way."""
    space = [shapes.product(pair) for pair in zip(x.dims[2:], factors, strict=True)]
    return emit(
        upsample, [x], Spec(x.dtype, [*x.dims[:2], *space]), factors=factors, linear=linear, half_pixel=half_pixel
    )


@primitive()
def shuffle_pixels(x: Value, *, block_size: int) -> Value:
    """Spread each pixel's channels over a square. Their count is known, and the place in the square varies slowest."""
    channels = x.dims[1]
    assert isinstance(channels, int)
    dims = [x.dims[0], channels // block_size**2, *(shapes.product([size, block_size]) for size in x.dims[2:])]
    return emit(shuffle_pixels, [x], Spec(x.dtype, dims), block_size=block_size)


@primitive()
def scale_channels(x: Value, scale: Value, offset: Value) -> Value:
    """`x * scale + offset`, with a vector of each."""
    return emit(scale_channels, [x, scale, offset], Spec(x.dtype, x.shape))


CHANNELS_FIRST: frozenset[Primitive[..., Value]] = frozenset(
    {convolve, convolve_transposed, max_pool, average_pool, upsample, shuffle_pixels}
)
