"""Ops that round floats to the levels of a quantized type, and return floats."""

from __future__ import annotations

from typing import NamedTuple

from graphferry.frontends.tensorflow.ops.quantization.rounding import along_axis, check_axis, clipped
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.composites.formulas import round_half_away
from graphferry.ir.dtypes import FLOAT32, FLOAT64, largest_finite
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives import ieee
from graphferry.ir.primitives.quantized import dequantized
from graphferry.oplib.arguments import scalar
from graphferry.oplib.ranks import shaped
from graphferry.support.errors import ConversionError, InvalidGraphError


def _times_step(levels: Value, step: Value, first: Value, last: Value) -> Value:
    """Levels that fit in a byte are marked, so that a product of two such tensors can be made in integers."""
    if levels.dtype == FLOAT32 and step.const is not None and (step.const > 0).all():
        if levels.const is not None and levels.rank == 2:
            return dequantized(levels, step, lowest=None)
        is_byte = (first <= 0) & (last >= 0) & (last - first <= 255)
        if levels.const is None and is_byte.shape == () and is_byte.const and first.const is not None:
            return dequantized(levels, step, lowest=int(first.const))
    return levels * step


class Nudged(NamedTuple):
    """A range that is moved so that 0 is a level. Its levels are counted from that one."""

    first: Value
    last: Value
    step: Value
    density: Value

    @property
    def limits(self) -> tuple[Value, Value]:
        return self.first * self.step, self.last * self.step


def nudged(low: Value, high: Value, bits: int, narrow: bool) -> Nudged:
    if not 2 <= bits <= 16:
        raise InvalidGraphError(f"num_bits must be between 2 and 16, but it is {bits}.")
    first, last = float(narrow), 2.0**bits - 1
    step, density = ieee.div(high - low, p.constant(last - first, low.dtype)), (last - first) / (high - low)
    zero = round_half_away(f.clamp(first - low / step, low=first, high=last))
    return Nudged(first - zero, last - zero, step, density)


def constant_limits(low: float, high: float) -> tuple[Value, Value]:
    if not low < high:
        raise InvalidGraphError(f"min must be below max, but they are {low} and {high}.")
    return p.constant(low, FLOAT32), p.constant(high, FLOAT32)


def _fake_quant(x: Value, low: Value, high: Value, bits: int, narrow: bool, *, divides: bool = False) -> Value:
    """One kernel divides by the step, and the others multiply."""
    first, last, step, density = grid = nudged(low, high, bits, narrow)
    least, greatest = grid.limits
    shifted = clipped(x, least, greatest) - least
    levels = p.floor((shifted / step if divides else shifted * density) - p.floor(-least * density + 0.5) + 0.5)
    return p.where(p.equal(low, 0) & p.equal(high, 0), 0, _times_step(levels, step, first, last))


@translates("FakeQuantWithMinMaxArgs")
def fake_quant_args(x: Value, *, min: float, max: float, num_bits: int, narrow_range: bool) -> Value:
    return _fake_quant(x, *constant_limits(min, max), num_bits, narrow_range)


@translates("FakeQuantWithMinMaxVars")
def fake_quant_vars(x: Value, low: Value, high: Value, *, num_bits: int, narrow_range: bool) -> Value:
    return _fake_quant(x, shaped(low, [], "min"), shaped(high, [], "max"), num_bits, narrow_range, divides=True)


@translates("FakeQuantWithMinMaxVarsPerChannel")
def fake_quant_per_channel(x: Value, low: Value, high: Value, *, num_bits: int, narrow_range: bool) -> Value:
    low, high = (shaped(limit, [p.dim(x, -1)], "min or max") for limit in (low, high))
    return _fake_quant(x, low, high, num_bits, narrow_range)


def _quantize_and_dequantize(
    x: Value, low: Value, high: Value, bits: Value, signed: bool, given: bool, half_up: bool, narrow: bool, axis: int
) -> Value:
    """The levels lie evenly around 0, as far apart as the wider side of the range needs."""
    if (dtype := x.dtype) not in (FLOAT32, FLOAT64):
        raise ConversionError("TensorFlow has no kernel for 16-bit floats to hold this to.", advice="cast to float32")
    if given:
        low, high = (along_axis(limit, x, axis) for limit in (low, high))
        p.check(~(low > high), "input_min exceeds input_max")
    else:
        check_axis(x, axis)
        others = None if axis == -1 else [each for each in range(x.rank) if each != axis]
        low, high = (p.reduce(x, kind=kind, axes=others, keepdims=axis != -1) for kind in ("min", "max"))
    most = 62 - (not signed)
    bits = p.after(bits, p.check((bits > 0) & (bits <= most), f"num_bits must be between 1 and {most}"))
    counts = [2 ** max(number - signed, 0) for number in range(most + 1)]
    first, last = (
        p.gather(p.constant(ends, dtype), bits)
        for ends in ([(narrow - count) * signed for count in counts], [count - 1 for count in counts])
    )
    largest = largest_finite(dtype)
    below, above = (p.where(end * limit > 0, end / limit, largest) for end, limit in ((first, low), (last, high)))
    by_low = below < above
    density, step = p.where(by_low, below, above), p.where(by_low, low / first, high / last)
    if given:
        x = clipped(x, p.where(by_low, low, first * step), p.where(by_low, last * step, high))
    scaled = x * density
    levels = p.floor(scaled + 0.5) if half_up else f.round_(scaled)
    is_bounded = dtype == FLOAT32 and (levels.const is not None or (given and signed and axis == -1))
    return _times_step(levels, step, first, last) if is_bounded else levels * step


@translates("QuantizeAndDequantizeV2", "QuantizeAndDequantizeV4")
def quantize_and_dequantize_v2(
    x: Value,
    low: Value,
    high: Value,
    *,
    signed_input: bool,
    num_bits: int,
    range_given: bool,
    round_mode: str,
    narrow_range: bool,
    axis: int,
) -> Value:
    bits, half_up = p.as_size(num_bits), round_mode == "HALF_UP"
    return _quantize_and_dequantize(x, low, high, bits, signed_input, range_given, half_up, narrow_range, axis)


@translates("QuantizeAndDequantizeV3")
def quantize_and_dequantize_v3(
    x: Value,
    low: Value,
    high: Value,
    bits: Value,
    *,
    signed_input: bool,
    range_given: bool,
    narrow_range: bool,
    axis: int,
) -> Value:
    bits = scalar(bits, "num_bits", or_vector=False)
    return _quantize_and_dequantize(x, low, high, bits, signed_input, range_given, False, narrow_range, axis)
