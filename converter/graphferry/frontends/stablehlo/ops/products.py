"""Matrix products, convolutions and Fourier transforms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphferry.frontends.stablehlo.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.composites.fourier import dft, inverse_dft
from graphferry.ir.dtypes import DType
from graphferry.oplib import fourier
from graphferry.oplib.einsum import DotDimensions, general_dot
from graphferry.oplib.general_convolution import ConvolutionDimensions, Window, general_convolution


@translates("stablehlo.dot_general", ignores=["precision_config"])
def dot_general(lhs: Value, rhs: Value, *, dot_dimension_numbers: dict[str, Any], dtype: DType) -> Value:
    return general_dot(lhs, rhs, DotDimensions(**dot_dimension_numbers), dtype)


@translates("stablehlo.convolution", "stablehlo.dynamic_conv", ignores=["precision_config"])
def convolution(
    x: Value,
    kernel: Value,
    open_padding: Value | None = None,
    *,
    dimension_numbers: dict[str, Any],
    feature_group_count: int,
    batch_group_count: int,
    dtype: DType,
    window_strides: Sequence[int] = (),
    padding: Sequence[Sequence[int]] = (),
    lhs_dilation: Sequence[int] = (),
    rhs_dilation: Sequence[int] = (),
    window_reversal: Sequence[bool] = (),
) -> Value:
    count = x.rank - 2
    widths = p.constant(padding or [[0, 0]] * count) if open_padding is None else open_padding
    strides, spread, dilations = (tuple(each or [1] * count) for each in (window_strides, lhs_dilation, rhs_dilation))
    window = Window(strides, widths, spread, dilations, [axis for axis, flag in enumerate(window_reversal) if flag])
    dimensions = ConvolutionDimensions(**dimension_numbers)
    return general_convolution(x, kernel, dimensions, window, feature_group_count, batch_group_count, dtype)


@translates("stablehlo.fft")
def fft(x: Value, *, fft_type: str, fft_length: list[int]) -> Value:
    if fft_type in ("FFT", "IFFT"):
        return fourier.complex_transform(dft if fft_type == "FFT" else inverse_dft, len(fft_length), x)
    transform = fourier.real_transform if fft_type == "RFFT" else fourier.inverse_real_transform
    return transform(len(fft_length), x, p.vector(fft_length))
