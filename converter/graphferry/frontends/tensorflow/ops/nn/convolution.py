"""Convolutions: plain, grouped, depthwise and transposed."""

from __future__ import annotations

from collections.abc import Sequence

from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives.spatial import Pads, Sizes
from graphferry.oplib.arguments import entries
from graphferry.oplib.convolution import as_grouped, convolve, convolve_patches, convolve_transposed, is_open
from graphferry.oplib.ranks import ranked
from graphferry.oplib.windows import Format


def _open_as_grouped(filters: Value) -> Value:
    filters = ranked(filters, 4, "the filter")
    return p.reshape(filters, [p.dims(filters, 0, 2), 1, p.product(p.dims(filters, 2))])


def _geometry(
    form: Format, strides: Sequence[int], dilations: Sequence[int], padding: str, explicit: Sequence[int] = ()
) -> tuple[Format, Sizes, Sizes, Pads]:
    return form, form.spatial(strides, "strides"), form.spatial(dilations, "dilations"), form.pads(padding, explicit)


@translates("Conv2D", "Conv3D", ignores=["use_cudnn_on_gpu"])
def convolution(
    x: Value,
    filters: Value,
    *,
    strides: list[int],
    padding: str,
    data_format: str,
    dilations: list[int],
    explicit_paddings: Sequence[int] = (),
) -> Value:
    return convolve(x, filters, *_geometry(Format.named(data_format), strides, dilations, padding, explicit_paddings))


@translates("DepthwiseConv2dNative")
def depthwise_convolution(
    x: Value,
    filters: Value,
    *,
    strides: list[int],
    padding: str,
    data_format: str,
    dilations: list[int],
    explicit_paddings: list[int],
) -> Value:
    geometry = _geometry(Format.named(data_format), strides, dilations, padding, explicit_paddings)
    if is_open(filters):
        return convolve_patches(x, _open_as_grouped(filters), geometry[0], geometry[1:], p.dim(filters, 2))
    grouped, groups = as_grouped(filters, 4)
    return convolve(x, grouped, *geometry, groups)


@translates("Conv")
def general_convolution(
    x: Value,
    filters: Value,
    *,
    strides: list[int],
    padding: str,
    data_format: str,
    dilations: list[int],
    explicit_paddings: list[int],
    batch_dims: int,
    groups: int,
) -> Value:
    form = Format(len(strides), data_format == "CHANNELS_LAST")
    geometry = _geometry(form, strides, dilations or [1] * form.rank, padding, explicit_paddings)
    result = convolve(p.merge_leading(x, batch_dims), filters, *geometry, groups)
    return p.reshape(result, [p.dims(x, 0, batch_dims), p.dims(result, 1)])


@translates("Conv2DBackpropInput", "Conv3DBackpropInputV2", ignores=["use_cudnn_on_gpu"])
def transposed_convolution(
    sizes: Value,
    filters: Value,
    x: Value,
    *,
    strides: list[int],
    padding: str,
    data_format: str,
    dilations: list[int],
    explicit_paddings: Sequence[int] = (),
) -> Value:
    geometry = _geometry(Format.named(data_format), strides, dilations, padding, explicit_paddings)
    return convolve_transposed(sizes, filters, x, *geometry)


@translates("DepthwiseConv2dNativeBackpropInput")
def transposed_depthwise_convolution(
    sizes: Value,
    filters: Value,
    x: Value,
    *,
    strides: list[int],
    padding: str,
    data_format: str,
    dilations: list[int],
    explicit_paddings: list[int],
) -> Value:
    geometry = _geometry(Format.named(data_format), strides, dilations, padding, explicit_paddings)
    if is_open(filters):
        channels = geometry[0].ordered(entries(sizes, "the shape", 4), "the shape")[1]
        p.check(p.equal(channels, p.dim(filters, 2)), "the channels of the image do not match the filter")
        return convolve_transposed(sizes, _open_as_grouped(filters), x, *geometry)
    grouped, groups = as_grouped(filters, 4)
    return convolve_transposed(sizes, grouped, x, *geometry, groups)
