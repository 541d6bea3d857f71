"""A histogram whose bins have one width."""

from __future__ import annotations

import numpy as np

from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Array, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32, FLOAT64, DType
from graphferry.ir.primitives.lookups import bucketize
from graphferry.ir.primitives.ordering import has_nan
from graphferry.oplib.arguments import scalar
from graphferry.oplib.ranks import shaped
from graphferry.oplib.row_partitions import occurrences

_MOST_EDGES = 2**16
_HALVINGS = 320  # enough to narrow the widest range of float32 down to two neighbours


def _edges(limits: Array, count: int) -> tuple[float, ...]:
    """The first float32 of each bin but the first. TensorFlow finds the bins in float64, which OpenVINO lacks."""
    low, high = limits.astype(np.float64)
    bins, below, above = np.arange(1, count), np.full(count - 1, low), np.full(count - 1, high)
    for _ in range(_HALVINGS):
        middle = ((below + above) / 2).astype(np.float32).astype(np.float64)
        reached = (middle - low) / (high / count - low / count) >= bins
        below, above = np.where(reached, below, middle), np.where(reached, middle, above)
    return tuple(above.tolist())


def _fits_float32(limits: Array) -> bool:
    """Whether the range is finite, and float32 holds each number in it."""
    return bool(
        np.isfinite(limits).all() if limits.dtype == FLOAT32 else limits.dtype.kind == "i" and abs(limits).max() < 2**24
    )


@translates("HistogramFixedWidth")
def histogram(values: Value, value_range: Value, nbins: Value, *, dtype: DType) -> Value:
    limits, count = shaped(value_range, [2], "value_range"), p.as_size(scalar(nbins, "nbins", or_vector=False))
    low, high, values = p.gather(limits, 0), p.gather(limits, 1), p.flatten(values)
    count = p.after(count, p.check((count > 0) & (low < high), "nbins must be positive, and value_range must ascend"))
    # With one bin, TensorFlow does not look at the values.
    values = p.where(count > 1, values, p.full(p.shape_of(values), low))
    p.check(~has_nan(values), "a value is NaN")
    if (
        limits.const is not None
        and count.const is not None
        and count.const <= _MOST_EDGES
        and _fits_float32(limits.const)
    ):
        bins = bucketize(p.cast(values, FLOAT32), boundaries=_edges(limits.const, int(count.const)))
    else:
        low, high, values, number = (p.cast(each, FLOAT64) for each in (low, high, values, count))
        places = (p.maximum(values, low) - low) / (high / number - low / number)
        bins = p.maximum(p.minimum(p.as_size(p.minimum(places, number - 1)), count - 1), 0)
    return p.cast(occurrences(bins, count), dtype)
