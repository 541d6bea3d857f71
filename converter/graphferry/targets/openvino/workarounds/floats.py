"""NaN, infinities and tails that OpenVINO's kernels lose.

Needed for: OpenVINO 2026.5
Test: tests/runtime_faults/test_maths.py::test_openvino_drops_nan
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphferry.ir import Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import as_written
from graphferry.ir.dtypes import FLOAT32, FLOATS
from graphferry.ir.graph import Primitive
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives import reductions, spatial
from graphferry.passes.analyses.layers import follows_a_convolution, follows_a_norm, layer_behind
from graphferry.passes.matching import operands
from graphferry.targets.common import maths
from graphferry.targets.common.images import has_pixels
from graphferry.targets.common.workarounds import works_around, works_around_each
from graphferry.targets.openvino.workarounds.high_ranks import GREATEST_SAFE_RANK


def _is_number(x: Value) -> bool:
    return x.const is not None and bool((x.const == x.const).all())


@works_around_each(p.maximum, p.minimum)
def extreme_of_two(op: Primitive[..., Any], a: Value, b: Value) -> Value | None:
    """Maximum and Minimum drop NaN. A comparison with NaN is false, so a choice keeps it."""
    if a.dtype not in FLOATS:
        return None
    if _is_number(a):
        a, b = b, a
    beats = b > a if op is p.maximum else b < a
    return p.where(beats if _is_number(b) else beats | p.not_equal(b, b), b, a)


def hides_nan(node: Node) -> bool:
    """The activations that stay fused into a convolution."""
    is_relu6 = node.primitive is f.clamp and (node.attrs["low"], node.attrs["high"]) == (0, 6)
    return (node.primitive is f.relu or is_relu6) and follows_a_convolution(node.inputs[0])


@works_around(f.relu)
def relu(x: Value) -> Value | None:
    """Its lowering is fused into a layer. Elsewhere a choice is quicker."""
    return None if layer_behind(x) else p.maximum(x, 0)


@works_around(f.clamp)
def clamp(x: Value, *, low: float, high: float) -> Value | None:
    """Clamp turns NaN into `low`."""
    if (low, high) == (0, 6) and follows_a_convolution(x):
        return None
    return p.minimum(p.maximum(x, low), high)


@works_around(reductions.log_softmax)
def log_softmax(x: Value) -> Value:
    return maths.log_softmax_with_nan(x)


@works_around(f.leaky_relu)
def leaky_relu(x: Value, *, alpha: float) -> Value | None:
    return None if x.shape and alpha else p.where(x > 0, x, x * alpha)


@works_around(f.gelu)
def gelu(x: Value, *, approximate: bool) -> Value | None:
    """With AVX-512, Gelu overflows early and turns infinity into NaN."""
    if approximate or follows_a_norm(x):
        return None
    with as_written():
        curve = f.gelu(x, approximate=False)
    return p.where(x > 16, x, curve)


@works_around(spatial.convolve)
def stride_of_one_pixel(x: Value, weights: Value, *, strides: spatial.Sizes, **attrs: Any) -> Value | None:
    """The stride of a window of one is moved upstream as a MaxPool, which turns NaN into minus infinity."""
    has_no_nan = operands(x, f.relu, f.clamp) and follows_a_convolution(x)
    if set(weights.dims[2:]) != {1} or set(strides) == {1} or has_no_nan:
        return None
    count = len(strides)
    picked = p.slice_(x, [0] * count, [p.END] * count, axes=range(2, 2 + count), steps=strides)
    return spatial.convolve(picked, weights, strides=(1,) * count, **attrs)


@works_around(f.exp)
def exp(x: Value) -> Value:
    """Exp overflows a little early, and gives infinity for NaN."""
    with as_written():
        root = f.exp(x * 0.5)
    return p.where(p.equal(x, x), root * root, x)


@works_around(f.power)
def power(x: Value, y: Value) -> Value | None:
    """An exponent of NaN is taken for -1. A half becomes a square root, which differs at -inf and -0."""
    if y.const is not None and np.isnan(y.const).all():
        return p.where(p.equal(x, 1), x, y)
    if y.const is None or not np.isin(y.const, (0.5, -0.5)).all():
        return None
    base = p.where(p.equal(x, -math.inf) | p.equal(x, 0), f.abs_(x), x)
    with as_written():
        return f.power(base, y)


@works_around(f.erf)
def erf(x: Value) -> Value:
    with as_written():
        return p.where(f.abs_(x) < 1 / 32, x * (1 - x * x * (1 / 3)) * (2 / math.sqrt(math.pi)), f.erf(x))


@works_around(f.erfc)
def erfc(x: Value) -> Value:
    return maths.erfc(x, double=False)


@works_around(f.softplus)
def softplus(x: Value) -> Value:
    with as_written():
        small = f.exp(x)
        return p.where(x < -5, small * (1 - small * (0.5 - small * (1 / 3))), f.softplus(x))


@works_around(p.reduce)
def extreme(x: Value, *, kind: reductions.Reduction, axes: Sequence[int] | None, keepdims: bool) -> Value | None:
    """ReduceMax drops NaN, and stops at the least finite number where the answer is minus infinity."""
    if kind not in ("max", "min") or x.dtype not in FLOATS or axes is None:
        return None
    if x.node is not None and hides_nan(x.node) and min(axes, default=0) > 0 and has_pixels(x):
        return None  # the convolution's input is checked, so these are numbers
    wide, start = p.cast(x, FLOAT32), reductions.identity_of(kind, x.dtype)
    # This sum is NaN where a term is, and 0 where no term counts.
    seen = p.reduce(p.where(p.equal(wide, start), 0, f.abs_(wide) + 1), kind="sum", axes=axes, keepdims=keepdims)
    with as_written():
        best = p.reduce(wide, kind=kind, axes=axes, keepdims=keepdims)
        return p.cast(p.where(seen > 0, best, p.where(p.equal(seen, 0), start, seen)), x.dtype)


@works_around_each(reductions.softmax, reductions.log_softmax, reductions.layer_norm)
def on_rows(op: Primitive[..., Value], x: Value, *others: Value, **attrs: Any) -> Value | None:
    """At a high rank OpenVINO spells these out as elementwise steps, which `high_ranks` cannot reach."""
    if x.shape is None or x.rank <= GREATEST_SAFE_RANK:
        return None
    return p.reshape(op(p.as_matrix(x, x.rank - 1), *others, **attrs), p.shape_of(x))
