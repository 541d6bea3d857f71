"""XLA's convolution: in any layout, with padding of either sign, and with the image dilated as well as the kernel."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from graphferry.ir import Value, dtypes, shapes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import DType
from graphferry.ir.primitives import spatial
from graphferry.ir.primitives.spatial import Sizes
from graphferry.oplib.arguments import entries
from graphferry.oplib.convolution import convolve
from graphferry.oplib.padding import pad_or_crop
from graphferry.oplib.reordering import reversed_along
from graphferry.oplib.windows import Format
from graphferry.support.errors import ConversionError


@dataclass(frozen=True)
class ConvolutionDimensions:
    """As StableHLO names them."""

    input_batch_dimension: int
    input_feature_dimension: int
    input_spatial_dimensions: Sequence[int]
    kernel_input_feature_dimension: int
    kernel_output_feature_dimension: int
    kernel_spatial_dimensions: Sequence[int]
    output_batch_dimension: int
    output_feature_dimension: int
    output_spatial_dimensions: Sequence[int]


@dataclass(frozen=True)
class Window:
    """For each spatial axis."""

    strides: Sizes
    padding: Value  # a row of the widths before and after
    image_dilations: Sizes
    kernel_dilations: Sizes
    reversed_axes: Sequence[int] = ()


def _transposed(image: Value, filters: Value, window: Window, groups: int) -> Value | None:
    """A dilated image is mostly zeros, which a transposed convolution does not multiply. None if it cannot be one."""
    shape, padding = shapes.static(filters.shape), window.padding.const
    if shape is None or padding is None or set(window.strides) != {1} or not isinstance(image.dims[1], int):
        return None
    *taps, inputs, outputs = shape
    crops, extra = [], []
    axes = zip(padding.tolist(), spatial.extents(taps, window.kernel_dilations), window.image_dilations, strict=True)
    for (before, after), extent, stride in axes:
        crops.append((extent - 1 - before, max(extent - 1 - after, 0)))
        extra.append(max(after + 1 - extent, 0))
        if crops[-1][0] < 0 or extra[-1] >= stride or min(before, after) < 0:
            return None
    count = len(taps)
    grouped = p.reshape(reversed_along(filters, range(count)), [*taps, inputs, groups, outputs // groups])
    weights = p.transpose(grouped, perm=[count + 1, count, count + 2, *range(count)])
    return spatial.convolve_transposed(
        image,
        p.reshape(weights, [groups * inputs, outputs // groups, *taps]),
        strides=window.image_dilations,
        dilations=window.kernel_dilations,
        pads=tuple(crops),
        extra=tuple(extra),
        groups=groups,
    )


def _convolved(image: Value, filters: Value, window: Window, groups: int) -> Value:
    """The image is [batch, channels, *space], and the filter [*window, inputs, outputs]."""
    if image.rank == 2:
        flat = Window((1,), p.constant([[0, 0]]), (1,), (1,))
        return p.squeeze(
            _convolved(p.unsqueeze(image, axes=[2]), p.unsqueeze(filters, axes=[0]), flat, groups), axes=[2]
        )
    is_dilated = set(window.image_dilations) != {1}
    if is_dilated and (result := _transposed(image, filters, window, groups)) is not None:
        return result
    pads = spatial.no_pads(image.rank - 2)
    if is_dilated or window.padding.const is None or window.padding.bounds[0] < 0:
        widths, gaps = entries(p.flatten(window.padding), "the padding"), [d - 1 for d in window.image_dilations]
        image = pad_or_crop(image, p.zero(image.dtype), [0, 0, *widths[::2]], [0, 0, *widths[1::2]], [0, 0, *gaps])
    else:
        pads = tuple((before, after) for before, after in window.padding.const.tolist())
    form = Format(image.rank, channels_last=False)
    return convolve(image, filters, form, window.strides, window.kernel_dilations, pads, groups)


def general_convolution(
    x: Value, kernel: Value, dimensions: ConvolutionDimensions, window: Window, groups: int, batch_groups: int,
    dtype: DType,
) -> Value:  # fmt: skip
    """The result has the type `dtype`."""
    if not {x.dtype, kernel.dtype, dtype} <= dtypes.FLOATS or x.rank > 5:
        cause = "neither runtime convolves integers or complex numbers exactly, or along more than three axes."
        raise ConversionError(cause, advice="convolve floats, along three axes at most")
    if not x.dtype == kernel.dtype == dtype:
        wide = dtypes.FLOAT64 if dtypes.FLOAT64 in (x.dtype, kernel.dtype, dtype) else dtypes.FLOAT32
        x, kernel = p.cast(x, wide), p.cast(kernel, wide)
    d = dimensions
    image = p.transpose(x, perm=[d.input_batch_dimension, d.input_feature_dimension, *d.input_spatial_dimensions])
    order = [*d.kernel_spatial_dimensions, d.kernel_input_feature_dimension, d.kernel_output_feature_dimension]
    filters = reversed_along(p.transpose(kernel, perm=order), window.reversed_axes)
    if batch_groups > 1:
        # Each part of the batch has its own share of the outputs, as a group of channels would.
        batch, groups = p.dim(image, 0) // batch_groups, batch_groups
        parts = p.reshape(image, [groups, batch, p.dims(image, 1)])
        parts = p.transpose(parts, perm=[1, 0, *range(2, parts.rank)])
        image = p.reshape(parts, [batch, p.dim(image, 1) * groups, p.dims(image, 2)])
    result = p.cast(_convolved(image, filters, window, groups), dtype)
    places = [d.output_batch_dimension, d.output_feature_dimension, *d.output_spatial_dimensions]
    return p.transpose(result, perm=[places.index(axis) for axis in range(x.rank)])
