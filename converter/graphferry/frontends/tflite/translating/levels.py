"""Go between a quantized tensor's levels, its stored integers and the numbers that it stands for."""

from __future__ import annotations

import numpy as np

from graphferry.frontends.tflite.reading.model import PACKED_BITS, Tensor
from graphferry.frontends.tflite.translating.activations import Limits
from graphferry.ir import Array, Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives.quantized import nearest_level, range_end
from graphferry.ir.primitives.weights import decompress
from graphferry.passes.analyses.signs import is_never_negative
from graphferry.support.errors import ConversionError

# The runtimes round a half to the even neighbour, and LiteRT away from zero. This much more turns a half into more.
_PAST_A_HALF = 1 + 2.0**-22
_NEARLY_A_HALF = 0.5 - 2.0**-12
_SMALLEST_TABLE = 1024  # elements from which a constant stays in bytes, and is scaled when the model is loaded


def times(x: Value, factor: Array) -> Value:
    return x if (factor == 1).all() else x * p.constant(factor, FLOAT32)


def _plus(x: Value, term: Array) -> Value:
    return x + p.constant(term, FLOAT32) if term.any() else x


def from_stored(x: Value, tensor: Tensor) -> Value:
    return _plus(p.cast(x, FLOAT32), -tensor.zero)


def to_stored(levels: Value, tensor: Tensor) -> Value:
    return p.cast(_plus(levels, tensor.zero), tensor.dtype)


def rezeroed(levels: Value, old: Tensor, new: Tensor) -> Value:
    """The same stored integers, as levels of another tensor."""
    return _plus(levels, old.zero - new.zero)


def to_reals(levels: Value, tensor: Tensor) -> Value:
    if levels.const is not None and levels.const.size >= _SMALLEST_TABLE and tensor.dtype.itemsize == 1:
        levels = _plus(decompress(to_stored(levels, tensor)), -tensor.zero)
    return times(levels, tensor.scale)


def _round_away(number: float) -> float:
    return float(np.trunc(number + np.copysign(0.5, number)))


def _level_limits(tensor: Tensor, limits: Limits) -> tuple[float, float]:
    if tensor.zero.ndim or tensor.scale.ndim:
        cause = "a computed tensor with a scale for each channel is not supported."
        raise ConversionError(cause, advice="quantize activations with one scale")
    low, high = dtypes.limits(tensor.dtype)
    spare_bits = 8 - PACKED_BITS.get(tensor.type, 8)
    least, greatest = (_round_away(float(np.float32(limit) / np.float32(tensor.scale))) for limit in limits)
    zero = float(tensor.zero)
    return max((low >> spare_bits) - zero, least), min((high >> spare_bits) - zero, greatest)


def rounded(unrounded: Value, tensor: Tensor, limits: Limits) -> Value:
    """The nearest levels within the tensor's type, and within the `limits` of a fused activation."""
    low, high = _level_limits(tensor, limits)
    return nearest_level(unrounded, low=int(low), high=int(max(low, high)))


def from_reals(x: Value, tensor: Tensor) -> Value:
    """Before they are rounded."""
    return times(x, _PAST_A_HALF / tensor.scale)


def rounded_average(x: Value, tensor: Tensor) -> Value:
    """Averages are often halves, which LiteRT rounds away from the stored integer 0."""
    up = 1 - _NEARLY_A_HALF
    if tensor.dtype.kind == "u":
        return p.floor(x + up)
    return p.floor(x + p.where(x < float(-tensor.zero), p.constant(_NEARLY_A_HALF, FLOAT32), up))


def _unless_zero(width: Value) -> Value:
    """Any scale suits a slice of zeros."""
    return p.where(p.equal(width, 0), 1, width)


def quantized_on_the_fly(x: Value, axes: tuple[int, ...], *, asymmetric: bool) -> tuple[Value, Value | None, Value]:
    """As a layer with int8 weights does to float inputs: the integers, their zero point unless it is 0, and the scale.

    There is one zero point and scale for each slice that spans `axes`.
    """
    high, is_positive = range_end(x, kind="max", axes=axes), is_never_negative(x)
    if asymmetric and is_positive:
        return nearest_level(x * (255 / _unless_zero(high)), low=0, high=255), None, high / 255
    low = p.zero(FLOAT32) if is_positive else range_end(x, kind="min", axes=axes)
    if not asymmetric:
        largest = p.maximum(high, -low)
        return nearest_level(x * (127 / _unless_zero(largest)), low=-127, high=127), None, largest / 127
    scale = _unless_zero(high - low) / 255
    zero = f.round_((-128 - low / scale) * _PAST_A_HALF)
    return nearest_level(x * (1 / scale) + zero, low=-128, high=127), zero, scale
