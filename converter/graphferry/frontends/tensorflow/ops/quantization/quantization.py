"""To and from the quantized types, which are carried as the plain integers of their width."""

from __future__ import annotations

import numpy as np

from graphferry.frontends.tensorflow.ops.quantization.rounding import along_axis, clipped
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.composites.formulas import round_half_away
from graphferry.ir.dtypes import FLOAT32, INT32, DType
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives import ieee
from graphferry.oplib.arguments import scalar
from graphferry.support.errors import InvalidGraphError

_LARGEST = float(np.finfo(np.float32).max)
_LEAST_NORMAL = float(np.finfo(np.float32).tiny)
_LAST_BELOW_2_31 = 2147483520.0  # among float32 numbers


def _limits(x: Value, low: Value, high: Value, axis: int, mode: str) -> list[Value]:
    if axis != -1 and mode == "MIN_FIRST":
        raise InvalidGraphError("TensorFlow has no MIN_FIRST mode along an axis.", advice="use SCALED or MIN_COMBINED")
    return [
        scalar(limit, "a limit of the range") if axis == -1 else along_axis(limit, x, axis) for limit in (low, high)
    ]


def _as_integers(levels: Value, dtype: DType) -> Value:
    # No two machines cast these alike. The top of a 32-bit range is among them, since float32 rounds it up.
    fits = ~f.is_nan(levels) if dtype != INT32 else (levels >= -(2.0**31)) & (levels < 2.0**31)
    p.check(fits, "a value to quantize is NaN, or at the very top of a 32-bit range")
    return p.cast(p.cast(levels, INT32), dtype)


@translates("QuantizeV2")
def quantize(
    x: Value,
    min_range: Value,
    max_range: Value,
    *,
    T: DType,
    mode: str,
    round_mode: str,
    narrow_range: bool,
    axis: int,
    ensure_minimum_range: float,
) -> list[Value]:
    """The range is widened to take in 0, and to have a least width."""
    if round_mode == "HALF_TO_EVEN" and mode != "SCALED":
        raise InvalidGraphError("HALF_TO_EVEN goes with the mode SCALED only.")
    (low, high), (first, last) = _limits(x, min_range, max_range, axis, mode), dtypes.limits(T)
    p.check(~(high < low), "min_range exceeds max_range")
    width = ieee.mul(p.maximum(p.maximum(f.abs_(low), f.abs_(high)), 1), ensure_minimum_range)
    low = p.minimum(low, 0)
    high = p.maximum(p.maximum(high, low + width), 0)
    density = float(last - first) / (high - low)
    if mode == "SCALED":
        ends = (float(first + narrow_range), low), (float(last), high)
        density = p.minimum(*(p.where(limit * end > 0, end / limit, _LARGEST) for end, limit in ends))
        low, high = (end / density for end, _ in ends)
        low = p.where(f.abs_(low) < _LEAST_NORMAL, 0, low)  # TensorFlow flushes it
        levels = (f.round_ if round_mode == "HALF_TO_EVEN" else round_half_away)(clipped(x, low, high) * density)
    elif mode == "MIN_FIRST":
        density = p.where(p.equal(low, high), 0, density)
        levels = round_half_away(x * density) - (round_half_away(low * density) - float(first))
        levels = f.clamp(levels, low=float(first), high=min(float(last), _LAST_BELOW_2_31))
    else:
        scaled = (clipped(x, low, high) - low) * density
        levels = round_half_away(scaled + float(first)) if first else p.floor(scaled + 0.5)
    return [_as_integers(levels, T), *(limit if axis == -1 else p.flatten(limit) for limit in (low, high))]


@translates("Dequantize")
def dequantize(
    x: Value, min_range: Value, max_range: Value, *, mode: str, narrow_range: bool, axis: int, dtype: DType
) -> Value:
    if dtype != FLOAT32 and mode != "MIN_COMBINED":
        raise InvalidGraphError("only the mode MIN_COMBINED gives bfloat16.")
    (low, high), (first, last) = _limits(x, min_range, max_range, axis, mode), dtypes.limits(x.dtype)
    levels, step = p.cast(x, FLOAT32), ieee.div(high - low, float(last - first))
    if mode == "SCALED":
        return levels * (p.maximum(low / float(first + narrow_range), high / float(last)) if first else high / last)
    if mode == "MIN_FIRST":
        start = p.where(p.equal(low, high), low, round_half_away(low / step) * step)
        return (start - step * float(first)) + levels * step
    return p.cast((levels - float(first)) * step + low, dtype)
