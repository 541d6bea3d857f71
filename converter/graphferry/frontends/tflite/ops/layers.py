"""Layers with weights: in floats, with int8 weights and float inputs, or all in integers."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from graphferry.frontends.tflite.reading.model import Operator, Tensor
from graphferry.frontends.tflite.registry import Form, translates
from graphferry.frontends.tflite.translating import levels
from graphferry.ir import Array, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32, INT8
from graphferry.ir.primitives.spatial import Pads, no_pads
from graphferry.oplib import convolution, reshaping
from graphferry.oplib.products import checked_matmul, swapped
from graphferry.oplib.windows import Format
from graphferry.support.errors import InvalidGraphError

layer = partial(translates, form=Form.SCALED, ignores=["quantized_bias_type", "depth_multiplier"])
_IMAGES, _VOLUMES = Format.named("NHWC"), Format.named("NDHWC")


def pads_of(padding: int, count: int = 2) -> Pads:
    return no_pads(count) if padding else "same"


def positive(*sizes: int) -> tuple[int, ...]:
    if min(sizes) < 1:
        raise InvalidGraphError(f"a window, stride or dilation must be positive, but is {list(sizes)}.")
    return sizes


def _by_channel(tensor: Tensor) -> Array:
    """The scales of weights, for results that have their channels last."""
    return tensor.scale.ravel() if tensor.scale.ndim else tensor.scale


def _symmetric(weights: Value, tensor: Tensor) -> Value:
    """Beside float inputs, weights have no zero point. Old files call them uint8, and mean int8."""
    return p.cast(p.cast(levels.to_stored(weights, tensor), INT8), FLOAT32) if tensor.type == "uint8" else weights


def _with_bias(sums: Value, bias: Value | None) -> Value:
    if bias is None:
        return sums
    p.check(p.equal(p.size(bias), p.dim(sums, -1)), "there is not one bias for each channel")
    return sums + p.cast(p.flatten(bias), sums.dtype)


def _in_integers(sums: Value, bias: Value | None, x: Tensor, weights: Tensor, result: Tensor) -> Value:
    """The result's levels, before they are rounded."""
    multiplier = x.scale * _by_channel(weights) / result.scale
    if x.type == "int16":  # its kernels keep 15 bits of the multiplier
        fraction, exponent = np.frexp(multiplier)
        multiplier = np.ldexp(np.minimum(np.round(fraction * 2**15), 2**15 - 1), exponent - 15)
    return levels.times(_with_bias(sums, bias), np.asarray(multiplier))


def float_product(x: Value, weights: Value, tensor: Tensor, *, asymmetric: bool) -> Value:
    """Of float rows and weights of [inputs, outputs]. For quantized weights, LiteRT quantizes each row too."""
    if not tensor.is_quantized:
        return checked_matmul(x, p.cast(weights, x.dtype))
    weights = _symmetric(weights, tensor)
    integers, zero, scale = levels.quantized_on_the_fly(x, (x.rank - 1,), asymmetric=asymmetric)
    sums = checked_matmul(integers, weights)
    if zero is not None:
        sums -= zero * p.reduce(weights, kind="sum", axes=[-2], keepdims=True)
    return levels.times(sums * scale, _by_channel(tensor))


def _product(x: Value, weights: Value, bias: Value | None, node: Operator, *, asymmetric: bool) -> Value:
    source, kernel = node.operands[:2]
    if source.is_quantized:
        return _in_integers(checked_matmul(x, weights), bias, source, kernel, node.outputs[0])
    return _with_bias(float_product(x, weights, kernel, asymmetric=asymmetric), bias)


@layer("FULLY_CONNECTED")
def fully_connected(
    x: Value,
    weights: Value,
    bias: Value | None = None,
    *,
    keep_num_dims: bool,
    asymmetric_quantize_inputs: bool,
    node: Operator,
) -> Value:
    if bias is not None and not node.operands[0].is_quantized:  # LiteRT gives zeros for a depth of 0
        bias = p.where(p.dim(weights, 1) > 0, bias, 0)
    rows = x if keep_num_dims and x.rank > 1 else reshaping.reshape(x, p.vector([-1, p.dim(weights, 1)]))
    result = _product(rows, swapped(weights), bias, node, asymmetric=asymmetric_quantize_inputs)
    return p.flatten(result) if keep_num_dims and x.rank == 1 else result


@layer("BATCH_MATMUL")
def batch_matmul(
    x: Value, y: Value, *, adj_x: bool, adj_y: bool, asymmetric_quantize_inputs: bool, node: Operator
) -> Value:
    x, y = swapped(x) if adj_x else x, swapped(y) if adj_y else y
    return _product(x, y, None, node, asymmetric=asymmetric_quantize_inputs)


def _convolution(
    apply: Callable[[Value, Value], Value],
    x: Value,
    filters: Value,
    bias: Value | None,
    tensors: tuple[Tensor, Tensor, Tensor],
    *,
    asymmetric: bool = True,
) -> Value:
    """`tensors` are the input, the filter and the result. For a quantized filter, LiteRT quantizes each image too."""
    source, kernel, _ = tensors
    if source.is_quantized:
        return _in_integers(apply(x, filters), bias, *tensors)
    if not kernel.is_quantized:
        return _with_bias(apply(x, p.cast(filters, x.dtype)), bias)
    # With the channels first, as the layers around it have them, no transpose is left between.
    integers, zero, scale = levels.quantized_on_the_fly(_IMAGES.enter(x), (1, 2, 3), asymmetric=asymmetric)
    # The scale comes before the convolution, so that a runtime can fuse all that follows it.
    image = _IMAGES.leave((integers if zero is None else integers - zero) * scale)
    return _with_bias(levels.times(apply(image, _symmetric(filters, kernel)), _by_channel(kernel)), bias)


@layer("CONV_2D", "DEPTHWISE_CONV_2D")
def conv_2d(
    x: Value, filters: Value, bias: Value | None = None, *,
    padding: int, stride_h: int, stride_w: int, dilation_h_factor: int, dilation_w_factor: int, node: Operator,
) -> Value:  # fmt: skip
    """The filter is [outputs, height, width, inputs], and a depthwise one [1, height, width, outputs]."""
    geometry = positive(stride_h, stride_w), positive(dilation_h_factor, dilation_w_factor), pads_of(padding)
    (source, kernel), is_depthwise = node.operands[:2], node.op == "DEPTHWISE_CONV_2D"

    def apply(image: Value, weights: Value) -> Value:
        weights = p.transpose(weights, perm=[1, 2, 0, 3] if is_depthwise else [1, 2, 3, 0])
        return convolution.convolve(image, weights, _IMAGES, *geometry)

    # Only the old kernel for one scale and one group quantizes the image symmetrically.
    has_one_scale = kernel.quantization is not None and len(kernel.quantization.scales) != filters.dims[0]
    is_old = not is_depthwise and has_one_scale and x.dims[-1] == filters.dims[-1]
    return _convolution(apply, x, filters, bias, (source, kernel, node.outputs[0]), asymmetric=not is_old)


@layer("TRANSPOSE_CONV")
def transpose_conv(
    shape: Value, filters: Value, x: Value, bias: Value | None = None, *,
    padding: int, stride_h: int, stride_w: int, node: Operator,
) -> Value:  # fmt: skip
    def apply(image: Value, weights: Value) -> Value:
        weights, strides = p.transpose(weights, perm=[1, 2, 0, 3]), positive(stride_h, stride_w)
        return convolution.convolve_transposed(shape, weights, image, _IMAGES, strides, (1, 1), pads_of(padding))

    return _convolution(apply, x, filters, bias, (node.operands[2], node.operands[1], node.outputs[0]))


@translates("CONV_3D", "CONV_3D_TRANSPOSE")
def conv_3d(
    first: Value, filters: Value, *rest: Value | None, padding: int, stride_d: int, stride_h: int, stride_w: int,
    dilation_d_factor: int, dilation_h_factor: int, dilation_w_factor: int, node: Operator,
) -> Value:  # fmt: skip
    """The transposed one takes the shape of its result first, and its input after the filter."""
    dilations = positive(dilation_d_factor, dilation_h_factor, dilation_w_factor)
    geometry = _VOLUMES, positive(stride_d, stride_h, stride_w), dilations, pads_of(padding, 3)
    third, fourth = [*rest, None, None][:2]
    if node.op == "CONV_3D":
        return _with_bias(convolution.convolve(first, filters, *geometry), third)
    assert third is not None
    return _with_bias(convolution.convolve_transposed(first, filters, third, *geometry), fourth)
