"""The gradients of fake quantization: `dy` goes to an input that is within the range, and else to a limit."""

from __future__ import annotations

from graphferry.frontends.tensorflow.ops.quantization.fake_quantization import constant_limits, nudged
from graphferry.frontends.tensorflow.ops.quantization.rounding import along_axis
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.oplib.precision import widened
from graphferry.oplib.ranks import shaped, shaped_like


def _shares(dy: Value, x: Value, low: Value, high: Value, axis: int | None) -> list[Value]:
    """For the input and the two limits, which are those of each slice along `axis`."""
    x = shaped_like(x, dy, "the input")
    within, *outside = (dy * p.cast(mask, dy.dtype) for mask in ((x >= low) & (x <= high), x < low, x > high))
    others = None if axis is None else [each for each in range(x.rank) if each != axis % x.rank]
    return [within, *(p.reduce(share, kind="sum", axes=others) for share in outside)]


def _of_fake_quant(
    dy: Value, x: Value, low: Value, high: Value, bits: int, narrow: bool, axis: int | None
) -> list[Value]:
    """A range of 0 to 0 has not been learned yet, and lets everything through."""
    shares, is_unset = _shares(dy, x, *nudged(low, high, bits, narrow).limits, axis), p.equal(low, 0) & p.equal(high, 0)
    return [p.where(is_unset, dy, shares[0]), *(p.where(is_unset, 0, share) for share in shares[1:])]


@translates("FakeQuantWithMinMaxArgsGradient")
def fake_quant_args(dy: Value, x: Value, *, min: float, max: float, num_bits: int, narrow_range: bool) -> Value:
    return _of_fake_quant(dy, x, *constant_limits(min, max), num_bits, narrow_range, None)[0]


@translates("FakeQuantWithMinMaxVarsGradient")
def fake_quant_vars(dy: Value, x: Value, low: Value, high: Value, *, num_bits: int, narrow_range: bool) -> list[Value]:
    return _of_fake_quant(dy, x, shaped(low, [], "min"), shaped(high, [], "max"), num_bits, narrow_range, None)


@translates("FakeQuantWithMinMaxVarsPerChannelGradient")
def per_channel(dy: Value, x: Value, low: Value, high: Value, *, num_bits: int, narrow_range: bool) -> list[Value]:
    low, high = (shaped(limit, [p.dim(x, -1)], "min or max") for limit in (low, high))
    return _of_fake_quant(dy, x, low, high, num_bits, narrow_range, -1)


@translates("QuantizeAndDequantizeV4Grad")
def quantize_and_dequantize(dy: Value, x: Value, low: Value, high: Value, *, axis: int) -> list[Value]:
    """TensorFlow's kernel gives the limits no share."""
    limits = [along_axis(widened(limit), x, axis) for limit in (low, high)]
    dx = _shares(widened(dy), widened(x), limits[0], limits[1], None)[0]
    return [p.cast(dx, x.dtype), *(p.zeros(p.shape_of(limit), x.dtype) for limit in (low, high))]
