"""TensorFlow's distributions from the runtime's uniform numbers. `stream` numbers the draws of a model."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from graphferry.frontends.registry import Effect
from graphferry.frontends.tensorflow.registry import translates
from graphferry.frontends.tensorflow.translating.dropout import fraction_bits
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32, INT32, INT64, DType
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives.random import random_uniform
from graphferry.oplib.arguments import checked_count, once, scalar, sizes
from graphferry.support.errors import ConversionError

_SEEDS = ["seed", "seed2"]
_LARGEST = float(np.finfo(FLOAT32).max)
_BITS = 15  # taken from one draw
_NEWTON_STEPS = 6  # enough for float32 at two standard deviations, where it is slowest


def _unit(shape: Value, stream: Iterator[int]) -> Value:
    """float32 in [0, 1). Each node has a sequence of its own, shifted by a number that each load chooses anew."""
    own = random_uniform(p.vector([p.product(shape)]), stream=next(stream), seeded=True)
    total = own + random_uniform(p.vector([1]), stream=next(stream), seeded=False)
    return p.reshape(total - p.floor(total), shape)


@translates("RandomUniform", ignores=_SEEDS, effect=Effect.DRAWS)
def uniform(shape: Value, *, dtype: DType, stream: Iterator[int]) -> Value:
    unit = _unit(sizes(shape, "shape"), stream)
    if dtype.itemsize < FLOAT32.itemsize:
        steps = 2.0 ** fraction_bits(dtype)  # rounding would reach 1
        unit = p.floor(unit * steps) / steps
    return p.cast(unit, dtype)


@translates("RandomUniformInt", ignores=_SEEDS, effect=Effect.DRAWS)
def uniform_integers(shape: Value, *others: Value, stream: Iterator[int]) -> Value:
    low, high, shape = scalar(others[-2], "minval"), scalar(others[-1], "maxval"), sizes(shape, "shape")
    if low.dtype not in (INT32, INT64):
        raise ConversionError("random unsigned integers are not supported.", advice="draw int32 or int64, and cast")
    p.check((low < high) | p.equal(p.product(shape), 0), "minval is not below maxval")
    span = p.maximum(p.cast(high, INT64) - p.cast(low, INT64), 1)
    # With far more bits than the span has, the remainder is as good as uniform.
    bits = p.constant(0, INT64)
    for _ in range(2 if span.bounds[1] <= 2**16 else 4):
        bits = bits * 2**_BITS + p.cast(p.cast(_unit(shape, stream) * 2.0**_BITS, INT32) % 2**_BITS, INT64)
    p.check(span <= 2 ** (4 * _BITS - 8), "the range of random integers is wider than 2^52")
    return p.cast(bits % span + p.cast(low, INT64), low.dtype)


@translates("RandomStandardNormal", ignores=_SEEDS, effect=Effect.DRAWS)
def normal(shape: Value, *, dtype: DType, stream: Iterator[int]) -> Value:
    """By Box and Muller."""
    shape = sizes(shape, "shape")
    radius = f.sqrt(f.abs_(2 * f.log(1 - _unit(shape, stream))))
    return p.cast(radius * f.cos(2 * math.pi * _unit(shape, stream)), dtype)


@translates(
    "TruncatedNormal", "StatelessTruncatedNormal", "StatelessTruncatedNormalV2", ignores=_SEEDS, effect=Effect.DRAWS
)
def truncated_normal(shape: Value, *seeds: object, dtype: DType, stream: Iterator[int]) -> Value:
    """Within two standard deviations. Neither runtime has the inverse of erf, so Newton's method finds it."""
    wanted = (2 * _unit(sizes(shape, "shape"), stream) - 1) * math.erf(math.sqrt(2))
    step = math.sqrt(math.pi) / 2
    x = wanted * step
    for _ in range(_NEWTON_STEPS):
        x = x - (f.erf(x) - wanted) * f.exp(x * x) * step
    return p.cast(f.clamp(x * math.sqrt(2), low=-2.0, high=2.0), dtype)


@translates("Multinomial", "StatelessMultinomial", ignores=_SEEDS, effect=Effect.DRAWS)
def multinomial(logits: Value, num_samples: Value, *seeds: object, output_dtype: DType, stream: Iterator[int]) -> Value:
    """As in TensorFlow, a logit that is not finite is never drawn, and a row of them gives the number of classes."""
    token = p.check(p.equal(p.rank(logits), 2), "the logits must be a matrix")
    p.check(p.dim(logits, 1) > 0, "there are no classes to draw from")
    count = checked_count(num_samples, "num_samples")
    logits = p.cast(p.reshape(logits, once(p.vector([p.dim(logits, 0), p.dim(logits, 1)]), token)), FLOAT32)
    is_finite = ~f.is_nan(logits) & (f.abs_(logits) <= _LARGEST)
    logits = p.where(is_finite, logits, -_LARGEST)
    weights = p.where(is_finite, f.exp(logits - p.unsqueeze(p.reduce(logits, kind="max", axes=[1]), axes=[1])), 0)
    totals = p.cumsum(weights, axis=1)
    # The last total is 0 or at least 1, and no number that is drawn reaches its share.
    shares = totals / p.maximum(p.slice_(totals, [-1], [p.END], axes=[1]), 1)
    drawn = _unit(p.vector([p.dim(logits, 0), count, 1]), stream)
    passed = p.cast(p.unsqueeze(shares, axes=[1]) <= drawn, INT32)
    return p.cast(p.reduce(passed, kind="sum", axes=[2]), output_dtype)
